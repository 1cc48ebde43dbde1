#include "mobility/blocks.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "mobility/sparse_grid.h"

namespace v2xgym {
namespace {

constexpr double kLatticeMetres = 5;
constexpr float kFar = std::numeric_limits<float>::max();

using Grid = SparseGrid<float>;

/// Marching squares: adds the walls on which the distance to a street passes `setback` in a cell.
void AddWalls(const Grid& distances, Grid::Index cell, double setback, std::vector<Wall>& walls) {
    const std::array<Grid::Index, 4> corners{{{cell.column, cell.row},
                                              {cell.column + 1, cell.row},
                                              {cell.column + 1, cell.row + 1},
                                              {cell.column, cell.row + 1}}};
    std::array<double, 4> excess{};
    std::ranges::transform(corners, excess.begin(),
                           [&](Grid::Index at) { return distances.At(at) - setback; });
    std::array<Offset, 4> crossings{};
    size_t count = 0;
    for (size_t side = 0; side < corners.size(); ++side) {
        const size_t next = (side + 1) % corners.size();
        if ((excess[side] > 0) != (excess[next] > 0)) {
            const Street edge{distances.CornerOf(corners[side]), distances.CornerOf(corners[next]),
                              0};
            crossings[count++] = edge.At(excess[side] / (excess[side] - excess[next]));
        }
    }
    for (size_t first = 0; first < count; first += 2) {
        walls.push_back({crossings[first], crossings[first + 1]});
    }
}

}  // namespace

std::vector<Wall> BlockWalls(std::span<const Street> streets, double setback) {
    // The distance is needed at every corner of each cell that a wall passes through.
    const int reach = static_cast<int>(std::ceil(setback / kLatticeMetres)) + 2;
    Grid distances(kLatticeMetres, kFar);
    for (const Street& street : streets) {
        Walk(street, kLatticeMetres, [&](Offset point, double /*share*/) {
            const Grid::Index middle = distances.IndexOf(point);
            for (int row = middle.row + 1 - reach; row <= middle.row + reach; ++row) {
                for (int column = middle.column + 1 - reach; column <= middle.column + reach;
                     ++column) {
                    float& distance = distances[{column, row}];
                    distance = std::min(
                        distance,
                        static_cast<float>((distances.CornerOf({column, row}) - point).Length()));
                }
            }
        });
    }
    std::vector<Wall> walls;
    distances.ForEach([&](Grid::Index cell, float distance) {
        if (std::abs(distance - setback) < 1.5 * kLatticeMetres) {
            AddWalls(distances, cell, setback, walls);
        }
    });
    return walls;
}

}  // namespace v2xgym
