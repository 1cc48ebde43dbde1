#pragma once

#include <span>

#include "radio/medium/medium.h"
#include "radio/medium/neighbourhood.h"

namespace v2xgym {

/// How many cut-offs away a sender still interferes.
constexpr double kFarFieldReach = 3;

/// Adds the interference from senders beyond the cut-off, each at its mean power and at a fraction
/// of a link's cost. Sensing pushes the users of one resource just that far apart, so without this
/// a loaded highway would look too good.
///
/// It applies to the highway loss only: buildings hide most far senders, and the Mode 4 reference
/// model leaves them out. `energy` is [subchannel][place in `near`], with rows `stride` apart.
void AddFarField(const MediumConfig& config, const Mobility& mobility, Neighbourhood& near,
                 std::span<const Transmission> transmissions, float* energy, int stride);

}  // namespace v2xgym
