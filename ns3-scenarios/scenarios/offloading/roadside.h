// The roadside units: where they stand, their radio and their servers.
#pragma once

#include <vector>

#include "mobility/road.h"
#include "radio/access/plan.h"

namespace v2xgym {

struct Roadside {
    /// They stand in the middle of equal rectangles; on a straight road, in one row beside it.
    struct Grid {
        Grid(int units, const Offset& extent);

        int columns;
        int rows = 1;
        Offset cell{};
    };

    Roadside(Settings& settings, const Road& road);

    [[nodiscard]] int Units() const { return plan.Sites(); }
    /// The nearest unit; kNoSite if it does not cover the vehicle.
    [[nodiscard]] int Serving(const Vehicle& vehicle) const;
    /// How long a message takes over the wires between two units.
    [[nodiscard]] double RelaySeconds(int from, int to, double bits) const;
    /// The study's uplink: one subchannel, at the Shannon rate.
    [[nodiscard]] double ShannonRate(int unit, const Vehicle& vehicle) const;

    Grid grid;
    AccessPlan plan;
    double serverGhz;
    int serverPlaces;
    int subchannels;
    double subchannelHz;
    int choices;
    double hopSeconds;
    double relayRate;
    int cachePlaces;
    std::vector<std::vector<int>> nearest;  ///< for each unit, the `choices` nearest, itself first
};

}  // namespace v2xgym
