#pragma once

#include <vector>

#include "core/random.h"
#include "mobility/road.h"

namespace v2xgym {

struct PlaceInLane {
    int lane;
    double along;  ///< metres from the lane's start
    float antennaHeight;
};

/// Drops the road's vehicles into circular lanes of the given lengths, as TR 37.885 does: gaps are
/// exponential and at least 2 m. They are scaled to fill the lane; in a jam too dense for the
/// vehicles' lengths, those shrink too.
std::vector<PlaceInLane> DropIntoLanes(const Road& road, const std::vector<double>& laneLengths,
                                       Random& random);

}  // namespace v2xgym
