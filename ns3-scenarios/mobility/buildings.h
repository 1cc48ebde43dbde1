// The walls that decide whether a link is in line of sight (LOS).
#pragma once

#include <span>
#include <vector>

#include "mobility/mobility.h"

namespace v2xgym {

/// In metres from the surface's origin.
struct Wall {
    Offset from;
    Offset to;
};

/// Every wall is taken to be higher than every antenna.
class Buildings {
  public:
    explicit Buildings(std::span<const Wall> walls);

    /// Whether a wall stands on the straight line between two points.
    [[nodiscard]] bool Block(Offset a, Offset b) const;

  private:
    std::vector<Wall> m_walls;
};

}  // namespace v2xgym
