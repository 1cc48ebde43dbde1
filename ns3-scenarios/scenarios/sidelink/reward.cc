#include "scenarios/sidelink/reward.h"

#include <algorithm>

namespace v2xgym {

RewardConfig::RewardConfig(Settings& settings)
    : kind(settings.Choice("reward", Kind::kPrr, {"paper", "prr"},
                           "The study's rule on who shares a resource, or the vehicle's own PRR")),
      reuseDistance(settings.Real("reuse_distance_m", 250, {0, 1e6}, "m",
                                  "reward=paper spares a pair that is farther apart than this")),
      farthestPair(settings.Flag("farthest_pair", false,
                                 "reward=paper spares only the farthest-apart pair on the road")) {}

PaperReward::PaperReward(const RewardConfig& config, const Surface& surface, int resources)
    : m_config(config), m_surface(surface), m_users(resources) {}

void PaperReward::Pay(std::span<const Vehicle> vehicles, std::span<const int> resources,
                      std::span<double> rewards) {
    std::ranges::fill(m_users, Users{});
    for (int id = 0; id < std::ssize(vehicles); ++id) {
        if (vehicles[id].Present()) {
            Users& users = m_users[resources[id]];
            users = {users.count + 1, users.count == 0 ? id : users.first, id};
        }
    }
    const bool anyPair = std::ranges::find(m_users, 2, &Users::count) != m_users.end();
    const double widest = anyPair && m_config.farthestPair ? Widest(vehicles) : 0;
    for (size_t id = 0; id < vehicles.size(); ++id) {
        if (!vehicles[id].Present()) {
            continue;
        }
        const Users& users = m_users[resources[id]];
        rewards[id] = users.count == 1 ? 1 : -users.count;
        if (users.count == 2) {
            const double apart =
                m_surface.Between(vehicles[users.first], vehicles[users.last]).Length();
            if (m_config.farthestPair ? apart >= widest : apart > m_config.reuseDistance) {
                rewards[id] = 0;
            }
        }
    }
}

double PaperReward::Widest(std::span<const Vehicle> vehicles) const {
    double widest = 0;
    for (size_t a = 0; a < vehicles.size(); ++a) {
        for (size_t b = a + 1; vehicles[a].Present() && b < vehicles.size(); ++b) {
            if (vehicles[b].Present()) {
                widest = std::max(widest, m_surface.Between(vehicles[a], vehicles[b]).Length());
            }
        }
    }
    return widest;
}

}  // namespace v2xgym
