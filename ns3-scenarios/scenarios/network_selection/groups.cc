#include "scenarios/network_selection/groups.h"

#include <algorithm>
#include <cmath>

namespace v2xgym {
namespace {

constexpr double kFastMps = 42.5 / 3.6;

int GroupOf(const Vehicle& vehicle) {
    const bool eastWest = std::abs(vehicle.vx) >= std::abs(vehicle.vy);
    const int heading = (eastWest ? 0 : 1) + ((eastWest ? vehicle.vx : vehicle.vy) < 0 ? 2 : 0);
    return (2 * heading) + (Offset{vehicle.vx, vehicle.vy}.Length() > kFastMps ? 1 : 0);
}

}  // namespace

void Groups::Form(const Mobility& mobility) {
    std::ranges::for_each(m_members, &std::vector<int>::clear);
    m_turns = 1;
    for (int id = 0; const Vehicle& vehicle : mobility.Vehicles()) {
        if (vehicle.Present()) {
            std::vector<int>& members = m_members.at(GroupOf(vehicle));
            members.push_back(id);
            m_turns = std::max(m_turns, static_cast<int>(members.size()));
        }
        ++id;
    }
}

}  // namespace v2xgym
