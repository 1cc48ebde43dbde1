#include "mobility/straight_road.h"

#include "mobility/lane.h"

namespace v2xgym {
namespace {

constexpr double kLaneWidth = 4;

std::vector<PlaceInLane> Drop(const Road& road, Random& random) {
    if (road.layout == Road::Layout::kHighway) {
        const std::vector lanes(2 * static_cast<size_t>(road.lanes), road.length);
        return DropIntoLanes(road, lanes, random);
    }
    std::vector<PlaceInLane> places(road.vehicles);
    for (PlaceInLane& place : places) {
        place = {0, random.Uniform(0, road.length), road.DrawType(random).antennaHeight};
    }
    return places;
}

}  // namespace

StraightRoad::StraightRoad(const Road& road, Random& random)
    : Mobility({.width = road.length, .seamless = road.layout == Road::Layout::kHighway},
               road.vehicles),
      m_width(kLaneWidth * (road.layout == Road::Layout::kHighway ? 2 * road.lanes : 1)) {
    for (int index = 0; const PlaceInLane& place : Drop(road, random)) {
        m_vehicles[index++] = {
            .x = place.along,
            .y = kLaneWidth * (place.lane + 0.5),
            .vx = road.DrawSpeed(random, place.lane) * (place.lane < road.lanes ? 1 : -1),
            .antennaHeight = place.antennaHeight};
        m_starts.push_back(place.along);
    }
}

std::vector<Street> StraightRoad::Streets() const {
    return {{{0, m_width / 2}, {GetSurface().width, m_width / 2}, m_width}};
}

void StraightRoad::MoveTo(double seconds) {
    for (int index = 0; Vehicle& vehicle : m_vehicles) {
        vehicle.x = Wrapped(m_starts[index++] + (vehicle.vx * seconds), GetSurface().width);
    }
}

}  // namespace v2xgym
