// The walls that decide whether a link is in line of sight (LOS).
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "mobility/mobility.h"

namespace v2xgym {

/// In metres from the surface's origin.
struct Wall {
    Offset from;
    Offset to;
};

/// A wall or a link in single precision, which resolves a centimetre at 100 km from the origin.
struct Segment {
    float fromX = 0;
    float fromY = 0;
    float toX = 0;
    float toY = 0;

    static Segment Between(Offset from, Offset to) {
        return {static_cast<float>(from.x), static_cast<float>(from.y), static_cast<float>(to.x),
                static_cast<float>(to.y)};
    }
};

/// Whether the link from a to b passes from one side of the wall from p to q to the other. A wall
/// includes its ends, so that no link slips through a corner. Only plain numbers vectorise.
[[gnu::always_inline]] inline bool Crosses(float ax, float ay, float bx, float by, float px,
                                           float py, float qx, float qy) {
    const float sideOfP = ((bx - ax) * (py - ay)) - ((by - ay) * (px - ax));
    const float sideOfQ = ((bx - ax) * (qy - ay)) - ((by - ay) * (qx - ax));
    const float sideOfA = ((qy - py) * (px - ax)) - ((qx - px) * (py - ay));
    const float sideOfB = ((qy - py) * (px - bx)) - ((qx - px) * (py - by));
    return (sideOfP * sideOfQ <= 0 ? sideOfA * sideOfB : 0) < 0;
}

inline bool Crosses(Segment link, Segment wall) {
    return Crosses(link.fromX, link.fromY, link.toX, link.toY, wall.fromX, wall.fromY, wall.toX,
                   wall.toY);
}

/// Every wall is taken to be higher than every antenna.
class Buildings {
  public:
    explicit Buildings(std::span<const Wall> walls);

    /// Whether a wall stands on the straight line between two points.
    [[nodiscard]] bool Block(Offset a, Offset b) const {
        return WallAcross(Segment::Between(a, b)).has_value();
    }

    /// A wall that the link crosses. It is usually the one nearest to the link's start.
    [[nodiscard]] std::optional<Segment> WallAcross(Segment link) const;

  private:
    /// Walls in square cells. The rows of cells are wound round a table whose size follows the
    /// number of walls, so empty land takes no memory, and the walls of neighbouring cells in a row
    /// lie side by side. Cells that share a place in the table only cost some needless tests.
    class Grid {
      public:
        Grid() = default;
        explicit Grid(std::span<const Segment> walls);

        /// It is quickest for a link that runs along the rows.
        [[nodiscard]] std::optional<Segment> WallAcross(Segment link) const;

      private:
        /// Calls `visit(first, count)` for the places in the table of the cells that the segment
        /// touches, a run at a time and row by row from its start, until that returns true.
        template <typename Visit>
        void Walk(Segment segment, Visit visit) const;

        /// The index of a wall from `first` to before `end` that the link crosses, or -1.
        [[nodiscard]] int Search(Segment link, int first, int end) const;
        void Store(int index, Segment wall);
        [[nodiscard]] Segment At(int index) const {
            return {m_fromX[index], m_fromY[index], m_toX[index], m_toY[index]};
        }

        Offset m_low{};   ///< the corner of the first cell
        Offset m_size{};  ///< of the walls' bounding box, in cells
        double m_cellsPerMetre = 0;
        int64_t m_places = 1;  ///< a power of two
        int64_t m_rowPitch = 0;
        /// By place: the index of its first wall. After the last place come the walls that are too
        /// long to enter cell by cell, which every link is tested against.
        std::vector<int> m_starts;
        std::vector<float> m_fromX;
        std::vector<float> m_fromY;
        std::vector<float> m_toX;
        std::vector<float> m_toY;
    };

    Grid m_rows;
    Grid m_columns;  ///< the same walls with x and y exchanged
};

}  // namespace v2xgym
