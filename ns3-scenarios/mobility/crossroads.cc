#include "mobility/crossroads.h"

namespace v2xgym {
namespace {

constexpr double kHalfLaneWidth = 1.75;

Surface Square(double side) {
    return {.width = side, .height = side, .originX = -side / 2, .originY = -side / 2};
}

}  // namespace

Crossroads::Crossroads(const Road& road, Random& random)
    : Mobility(Square(road.length / 2), road.vehicles) {
    const double side = GetSurface().width;
    for (Vehicle& vehicle : m_vehicles) {
        const double along = random.Uniform(0, side);
        const double sign = random.Chance(0.5) ? 1 : -1;
        const double velocity = sign * road.DrawSpeed(random);
        if (random.Chance(0.5)) {
            vehicle = {.x = along, .y = (side / 2) - (sign * kHalfLaneWidth), .vx = velocity};
        } else {
            vehicle = {.x = (side / 2) + (sign * kHalfLaneWidth), .y = along, .vy = velocity};
        }
        vehicle.antennaHeight = road.DrawType(random).antennaHeight;
        m_starts.push_back({vehicle.x, vehicle.y});
    }
}

std::vector<Street> Crossroads::Streets() const {
    const double side = GetSurface().width;
    const double width = 4 * kHalfLaneWidth;
    return {{{0, side / 2}, {side, side / 2}, width}, {{side / 2, 0}, {side / 2, side}, width}};
}

void Crossroads::MoveTo(double seconds) {
    const double side = GetSurface().width;
    for (int index = 0; Vehicle& vehicle : m_vehicles) {
        const Offset& start = m_starts[index++];
        vehicle.x = Wrapped(start.x + (vehicle.vx * seconds), side);
        vehicle.y = Wrapped(start.y + (vehicle.vy * seconds), side);
    }
}

}  // namespace v2xgym
