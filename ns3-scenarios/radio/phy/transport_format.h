#pragma once

#include <vector>

#include "radio/phy/band.h"
#include "radio/quantiles.h"

namespace v2xgym {

/// How a packet of one size is sent, and what it takes to decode it.
///
/// An error curve is kept as the quantiles of the SINR that a reception needs: drawing one and
/// comparing is the same as looking up the error rate and drawing against that.
struct TransportFormat {
    /// NR sidelink: the fewest subchannels that carry the packet at `mcs`. If `maxWidth` do not,
    /// the MCS is raised.
    static TransportFormat Nr(const Band& band, int maxWidth, int mcs, int bytes);

    /// LTE Mode 4: 190 bytes on one of 2 or 4 subchannels, by the link curves of 3GPP R1-160284.
    /// Those include fading, and control is heard whenever the signal is above the sensitivity.
    static TransportFormat LteMode4(const Band& band);
    static constexpr int kLteMode4Bytes = 190;

    int bytes = 0;
    int mcs = 0;
    int width = 1;            ///< in subchannels
    float beta = 1;           ///< of the effective SINR
    Quantiles controlSinr{};  ///< needed on the first subchannel
    Quantiles dataSinr{};     ///< needed as the effective SINR of all its subchannels
    /// The share of the power that leaks into the 1st, 2nd, ... subchannel on either side.
    std::vector<float> leakage{};

    /// The share of the power, before fading, that falls on `subchannel`.
    [[nodiscard]] float PowerShare(int first, int subchannel) const {
        const int beyond = std::max(first - subchannel, subchannel - (first + width - 1));
        return beyond > 0 ? leakage[beyond - 1] : 1.0F / static_cast<float>(width);
    }
};

/// The resource elements that data has in a slot of `prbs` blocks (TS 38.214 8.1.3.2).
int SidelinkResourceElements(int prbs, int mcs);

}  // namespace v2xgym
