// The study's four networks: where they are, how many users they take, and what they announce.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/random.h"
#include "mobility/road.h"
#include "radio/access/plan.h"
#include "radio/access/qos.h"

namespace v2xgym {

constexpr int kNetworks = 4;

/// Bandwidth in Mbit/s, delay and jitter in ms, loss, bit errors and cost.
using Attributes = std::array<double, 6>;

struct Networks {
    Networks(Settings& settings, const Road& road);

    /// The study's signal strength: -90 dBm at the edge of coverage.
    [[nodiscard]] double SignalDbm(int network, const Vehicle& vehicle) const;

    AccessPlan plan;
    std::array<int, kNetworks> capacities{};
};

/// A draw from the study's table.
Attributes TabledAttributes(int network, Random& random);

/// Replaces bandwidth, delay, jitter and loss by the means of the network's users, if it has any.
void AnnounceMeasured(int network, std::span<const int> links, std::span<const Qos> vehicles,
                      Attributes& attributes);

}  // namespace v2xgym
