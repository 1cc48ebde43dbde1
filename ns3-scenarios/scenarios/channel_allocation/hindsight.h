#pragma once

#include <span>

#include "radio/medium/fast_medium.h"
#include "scenarios/channel_allocation/choices.h"

namespace v2xgym {

/// What each action would have cost all agents together, given what the others chose. It reads
/// every link's mean gain, so it may teach a policy but is no input for one.
struct CellHindsight {
    const CellConfig& cell;
    const Choices& choices;
    const MeanGains& gains;
    float noiseMw;
    float medianSinr;
    double rewardPerBit;  ///< for an uplink's log2(1 + SINR)
    double fairShare;

    /// By agent and action: minus the reward that it would have added to that of its silence. With
    /// a fair share, a success counts by how far the throughput of its link is below that.
    void Write(std::span<const Turn> turns, std::span<const float> throughputs,
               std::span<double> costs) const;
};

}  // namespace v2xgym
