#pragma once

#include <span>
#include <vector>

#include "mobility/buildings.h"

namespace v2xgym {

/// The outline of all ground that is more than `setback` metres from every street's centre line.
std::vector<Wall> BlockWalls(std::span<const Street> streets, double setback);

}  // namespace v2xgym
