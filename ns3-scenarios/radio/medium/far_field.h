#pragma once

#include <span>
#include <vector>

#include "radio/medium/medium.h"
#include "radio/medium/neighbourhood.h"
#include "radio/medium/sight.h"

namespace v2xgym {

/// The interference from senders between one and three cut-offs away, each at its mean power and at
/// a fraction of a link's cost. Sensing pushes the users of one resource just that far apart, so
/// without this a loaded highway would look too good.
///
/// It applies to the highway loss only: buildings hide most far senders, and the Mode 4 reference
/// model leaves them out. A sender behind a wall adds nothing.
class FarField {
  public:
    FarField(const Propagation& propagation, const Mobility& mobility)
        : m_propagation(propagation), m_mobility(mobility) {}

    /// How far a sender's power is followed, in metres.
    static double Reach(const Propagation& propagation);

    /// `energy` is [subchannel][place in `near`], with rows `stride` apart.
    void Add(Neighbourhood& near, Sight& sight, std::span<const Transmission> transmissions,
             float* energy, int stride);

  private:
    const Propagation& m_propagation;
    const Mobility& m_mobility;
    std::vector<float> m_gains;  ///< by ring of distance; made when first needed
};

}  // namespace v2xgym
