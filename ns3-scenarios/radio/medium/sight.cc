#include "radio/medium/sight.h"

#include <algorithm>
#include <cmath>

namespace v2xgym {
namespace {

constexpr double kStaleMetres = 1;
constexpr int kDirections = 256;

/// The coordinate of the image of `to` that is nearest to `from`.
V2XGYM_INLINE float Image(Seam seam, float from, float to) {
    const float offset = to - from;
    return to + (seam.Shortest(offset) - offset);
}

/// A number below kDirections that rises with the angle, though not quite evenly.
V2XGYM_INLINE int32_t DirectionOf(float dx, float dy) {
    const float slope = dy / Max(std::abs(dx) + std::abs(dy), kLeastDistance);
    const float quarters = dx < 0 ? 3 - slope : 1 + slope;
    return Min(static_cast<int32_t>(quarters * (kDirections / 4.0F)), kDirections - 1);
}

}  // namespace

Sight::Sight(const Propagation& propagation, const Mobility& mobility, double reach)
    : m_buildings(propagation.buildings.get()),
      m_mobility(mobility),
      m_reach(reach + (3 * kStaleMetres)),  // both ends may have moved, and distances are rounded
      m_seamX(mobility.GetSurface().SeamX()),
      m_seamY(mobility.GetSurface().SeamY()),
      m_near(mobility.GetSurface(), reach) {
    if (m_buildings != nullptr) {
        m_views.resize(mobility.Count());
        const size_t size = mobility.Count() + kLanes;
        for (auto* column : {&m_directions, &m_doubtful, &m_marks}) {
            column->resize(size);
        }
        m_endX.resize(size);
        m_endY.resize(size);
        m_walls.resize(size);
        TakeSnapshot();
    }
}

void Sight::VehiclesMoved() {
    const auto stayed = [](const Vehicle& then, const Vehicle& now) {
        return then.Present() == now.Present() &&
               (!now.Present() || Offset{now.x - then.x, now.y - then.y}.Length() <= kStaleMetres);
    };
    if (m_buildings != nullptr && !std::ranges::equal(m_vehicles, m_mobility.Vehicles(), stayed)) {
        TakeSnapshot();
    }
}

void Sight::TakeSnapshot() {
    m_vehicles.assign(m_mobility.Vehicles().begin(), m_mobility.Vehicles().end());
    m_near.Update(m_vehicles);
    m_looked.assign(m_near.Count() + kLanes, 0);
    for (View& view : m_views) {
        view.inSight.clear();
    }
}

Segment Sight::Link(int from, int to) const {
    const float x = m_near.x[from];
    const float y = m_near.y[from];
    return {x, y, Image(m_seamX, x, m_near.x[to]), Image(m_seamY, y, m_near.y[to])};
}

/// A link across a seam leaves the map at one edge, and the way back covers the rest of it.
bool Sight::BlockedBeyondSeam(int from, int to) const {
    const Segment link = Link(from, to);
    return (link.toX != m_near.x[to] || link.toY != m_near.y[to]) &&
           m_buildings->WallAcross(Link(to, from));
}

bool Sight::Between(int a, int b) const {
    const int from = m_near.Places()[a];
    const int to = m_near.Places()[b];
    return !m_buildings->WallAcross(Link(from, to)) && !BlockedBeyondSeam(from, to);
}

const int32_t* Sight::From(int sender, const Neighbourhood& near) {
    if (m_buildings == nullptr) {
        return nullptr;
    }
    if (m_looked[m_near.Places()[sender]] == 0) {
        Look(sender);
    }
    for (const int place : m_marked) {
        m_marks[place] = 0;
    }
    m_marked.clear();
    for (const int32_t id : m_views[sender].inSight) {
        m_marks[m_marked.emplace_back(near.Places()[id])] = 1;
    }
    return m_marks.data();
}

V2XGYM_VECTORISED void Sight::Screen(int own, Neighbourhood::Run run, const View& view) {
    const int count = Padded(run.count);
    const Seam seamX = m_seamX;
    const Seam seamY = m_seamY;
    const float ownX = m_near.x[own];
    const float ownY = m_near.y[own];
    const float* x = &m_near.x[run.first];
    const float* y = &m_near.y[run.first];
    const int32_t* looked = &m_looked[run.first];
    float* endX = m_endX.data();
    float* endY = m_endY.data();
    int32_t* directions = m_directions.data();
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        endX[i] = Image(seamX, ownX, x[i]);
        endY[i] = Image(seamY, ownY, y[i]);
        directions[i] = DirectionOf(endX[i] - ownX, endY[i] - ownY);
    }
    Segment* walls = m_walls.data();
    const Segment* suspects = view.suspects.data();
    for (int i = 0; i < count; ++i) {
        walls[i] = suspects[directions[i]];
    }
    const auto squaredReach = static_cast<float>(m_reach * m_reach);
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        const float dx = endX[i] - ownX;
        const float dy = endY[i] - ownY;
        int32_t direction = directions[i];
        direction = looked[i] != 0 ? -1 : direction;
        direction = (dx * dx) + (dy * dy) > squaredReach ? -1 : direction;
        directions[i] = Crosses(ownX, ownY, endX[i], endY[i], walls[i].fromX, walls[i].fromY,
                                walls[i].toX, walls[i].toY)
                            ? -1
                            : direction;
    }
}

void Sight::Look(int sender) {
    View& view = m_views[sender];
    view.inSight.push_back(sender);
    view.suspects.resize(kDirections);
    const int own = m_near.Places()[sender];
    m_looked[own] = 1;
    for (const auto run : m_near.Around(m_vehicles[sender], m_reach)) {
        Screen(own, run, view);
        size_t doubtful = 0;
        for (int i = 0; i < run.count; ++i) {
            m_doubtful[doubtful] = i;  // without a branch, which could not be predicted
            doubtful += m_directions[i] >= 0 ? 1 : 0;
        }
        for (const int i : std::span(m_doubtful).first(doubtful)) {
            const int place = run.first + i;
            const Segment link{m_near.x[own], m_near.y[own], m_endX[i], m_endY[i]};
            Segment& suspect = view.suspects[m_directions[i]];
            if (Crosses(link, suspect)) {
                continue;  // by a wall that an earlier link of this run has found
            }
            if (const auto wall = m_buildings->WallAcross(link)) {
                suspect = *wall;
            } else if (!BlockedBeyondSeam(own, place)) {
                view.inSight.push_back(m_near.ids[place]);
                m_views[m_near.ids[place]].inSight.push_back(sender);
            }
        }
    }
}

}  // namespace v2xgym
