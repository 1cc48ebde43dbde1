#include "scenarios/offloading/roadside.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "core/errors.h"
#include "radio/vector_math.h"

namespace v2xgym {
namespace {

/// A straight road's first lane is centred on y = 2 m, so this is 10 m from it.
constexpr double kRoadsideY = -8;
constexpr double kNoiseFigureDb = 9;
constexpr double kStudyCarrierGhz = 2;

std::vector<Site> PlaceUnits(Settings& settings, const Roadside::Grid& grid) {
    const Technology technology =
        settings.Choice("link", 0, {"nr", "802.11p"}, "The radio of uploads and results") == 0
            ? Technology::kNr
            : Technology::kIeee80211p;
    const double radius = settings.Real("coverage_m", 200, {1, 1e4}, "m",
                                        "A vehicle further from a unit has no link to it");
    std::vector<Site> sites;
    for (int row = 0; row < grid.rows; ++row) {
        for (int column = 0; column < grid.columns; ++column) {
            const double y = grid.cell.y > 0 ? (row + 0.5) * grid.cell.y : kRoadsideY;
            sites.push_back({technology, (column + 0.5) * grid.cell.x, y, radius});
        }
    }
    return sites;
}

int CellOf(double position, double size, int count) {
    return size > 0 ? static_cast<int>(std::clamp(position / size, 0.0, count - 1.0)) : 0;
}

}  // namespace

Roadside::Grid::Grid(int units, const Offset& extent) : columns(units) {
    const auto reach = [&](int byRows) {
        return Offset{extent.x * byRows / units, extent.y / byRows}.Length();
    };
    for (int candidate = 2; candidate <= units; ++candidate) {
        if (units % candidate == 0 && reach(candidate) < reach(rows)) {
            rows = candidate;
        }
    }
    columns = units / rows;
    cell = {extent.x / columns, extent.y / rows};
}

Roadside::Roadside(Settings& settings, const Road& road)
    : grid(settings.Integer("units", 10, {1, 1000}, "", "Roadside units, each with one server"),
           road.Extent()),
      plan(settings, PlaceUnits(settings, grid), true),
      serverGhz(settings.Real("server_ghz", 1.5, {0.001, 1e4}, "GHz", "Speed of a server")),
      serverPlaces(settings.Integer("server_places", 1000, {0, 1e6}, "tasks",
                                    "A server with so many unfinished tasks refuses another")),
      subchannels(settings.Integer("subchannels", 10, {1, 1000}, "",
                                   "At phy=ideal an upload gets this part of 20 MHz")),
      subchannelHz(20e6 / subchannels),
      choices(settings.Integer("servers", 1, {1, 64}, "",
                               "A task can go to any of so many servers nearest to it")),
      hopSeconds(1e-3 *
                 settings.Real("hop_ms", 2, {0, 1000}, "ms", "Delay between neighbouring units")),
      relayRate(1e6 * settings.Real("relay_mbps", 200, {1, 1e6}, "Mbit/s",
                                    "Rate between neighbouring units")),
      cachePlaces(
          settings.Integer("cache_places", 10, {1, 1000}, "", "Contents that a server keeps")) {
    if (choices > Units()) {
        throw SettingError(
            Text("servers (", choices, ") cannot be more than units (", Units(), ")."));
    }
    std::vector<int> units(Units());
    std::iota(units.begin(), units.end(), 0);
    for (int unit = 0; unit < Units(); ++unit) {
        std::ranges::partial_sort(units, units.begin() + choices, {}, [&](int other) {
            return std::pair(RelaySeconds(unit, other, 1), other);
        });
        nearest.emplace_back(units.begin(), units.begin() + choices);
    }
}

double Roadside::RelaySeconds(int from, int to, double bits) const {
    const int hops = std::abs((from % grid.columns) - (to % grid.columns)) +
                     std::abs((from / grid.columns) - (to / grid.columns));
    return hops * (hopSeconds + (bits / relayRate));
}

int Roadside::Serving(const Vehicle& vehicle) const {
    const int unit = (CellOf(vehicle.y, grid.cell.y, grid.rows) * grid.columns) +
                     CellOf(vehicle.x, grid.cell.x, grid.columns);
    return plan.sites[unit].Covers(vehicle) ? unit : kNoSite;
}

double Roadside::ShannonRate(int unit, const Vehicle& vehicle) const {
    const double distance = std::max(1.0, plan.sites[unit].DistanceTo(vehicle));
    const double snrDb = plan.vehicleDbm - MacroLossDb(distance, kStudyCarrierGhz) -
                         NoiseDbm(subchannelHz, kNoiseFigureDb);
    return subchannelHz * std::log2(1 + FromDb(snrDb));
}

}  // namespace v2xgym
