// What a trace's vehicles show of the map: the streets that they drive on.
#pragma once

#include <span>
#include <vector>

#include "mobility/tracks.h"

namespace v2xgym {

/// One short piece for each square of 4 m that a vehicle passes, with the seconds spent in it.
std::vector<Street> DrivenStreets(std::span<const Visit> visits);

/// Whether most of the distance is driven above 80 km/h.
bool IsMostlyFast(std::span<const Visit> visits);

/// How many areas the streets enclose.
int CountBlocks(std::span<const Street> streets);

/// The middle of the 300 m square in which vehicles spend the most time.
Offset BusiestPlace(std::span<const Street> streets);

}  // namespace v2xgym
