#include "mobility/buildings.h"

#include <algorithm>

namespace v2xgym {
namespace {

/// Whether `point` is to the left of the line from `a` to `b`.
bool IsLeft(Offset a, Offset b, Offset point) {
    return (b.x - a.x) * (point.y - a.y) > (b.y - a.y) * (point.x - a.x);
}

}  // namespace

Buildings::Buildings(std::span<const Wall> walls) : m_walls(walls.begin(), walls.end()) {}

bool Buildings::Block(Offset a, Offset b) const {
    return std::ranges::any_of(m_walls, [&](const Wall& wall) {
        return IsLeft(a, b, wall.from) != IsLeft(a, b, wall.to) &&
               IsLeft(wall.from, wall.to, a) != IsLeft(wall.from, wall.to, b);
    });
}

}  // namespace v2xgym
