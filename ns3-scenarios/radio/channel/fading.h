// Small-scale fading, as distributions of a link's power gain.
#pragma once

#include <span>

#include "radio/channel/propagation.h"

namespace v2xgym {

/// Quantiles of the gain, averaged over the receiver's antennas, for each LinkState in turn. The
/// mean of each distribution is 1. The table lasts as long as the process.
std::span<const float> FadingQuantiles(const Propagation& propagation);

}  // namespace v2xgym
