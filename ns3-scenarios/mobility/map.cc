#include "mobility/map.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/errors.h"
#include "mobility/blocks.h"

namespace v2xgym {
namespace {

/// From the middle of a street to its houses in TR 37.885's grid: two lanes and a pavement.
constexpr double kSetbackMetres = 10;
constexpr size_t kColumns = 3;
constexpr double kMaxMetres = 1e7;

std::vector<Map::Outline> ReadOutlines(std::span<const double> rows, const Surface& surface) {
    std::vector<Map::Outline> outlines;
    for (size_t row = 0; row < rows.size(); row += kColumns) {
        const bool whole = row + kColumns <= rows.size();
        const Offset corner =
            whole ? Offset{rows[row + 1] - surface.originX, rows[row + 2] - surface.originY}
                  : Offset{};
        if (!whole || !std::isfinite(corner.Length()) || corner.Length() > kMaxMetres) {
            throw SettingError(
                Text("Buildings have three columns, which are building, x and y, and lie within ",
                     kMaxMetres / 1000, " km of the vehicles."));
        }
        if (row == 0 || rows[row] != rows[row - kColumns]) {
            outlines.emplace_back();
        }
        outlines.back().push_back(corner);
    }
    return outlines;
}

/// By the number of walls to the east of the point.
bool Contains(const Map::Outline& outline, Offset point) {
    bool inside = false;
    for (Offset a = outline.back(); const Offset b : outline) {
        if ((a.y > point.y) != (b.y > point.y) &&
            point.x < std::lerp(a.x, b.x, (point.y - a.y) / (b.y - a.y))) {
            inside = !inside;
        }
        a = b;
    }
    return inside;
}

}  // namespace

Map::Map(Settings& settings, const Trace& trace, bool blocks)
    : m_trace(trace), m_surface(trace.Empty() ? Surface{} : trace.GetSurface()) {
    Read(settings, blocks);
}

Map::Map(Settings& settings, const Road& road, bool blocks)
    : m_trace(road.trace), m_surface(road.trace.GetSurface()) {
    if (m_trace.Empty()) {
        const std::unique_ptr<Mobility> sample = road.Build(0);
        m_surface = sample->GetSurface();
        m_streets = sample->Streets();
    }
    Read(settings, blocks);
}

void Map::Read(Settings& settings, bool blocks) {
    settings.Table("buildings",
                   "A SUMO polygon file, or none; by default those of the trace's .sumocfg");
    m_outlines = ReadOutlines(GivenOutlines(settings), m_surface);
    if (!m_outlines.empty() && m_surface.seamless) {
        throw SettingError(
            "Buildings cannot stand beside road=highway or road=urban, whose ends are joined. Give "
            "the trace that they belong to.");
    }
    const bool chosen = settings.Flag("blocks", blocks && !m_trace.Empty(),
                                      "Without polygons, all ground over 10 m from a trace's "
                                      "streets is built on; by default in a town");
    if (m_trace.Empty() || !m_outlines.empty()) {
        if (chosen && settings.Given("blocks")) {
            throw SettingError(
                "blocks stands in for the polygons of a trace that has none. Leave it out.");
        }
        settings.Unset("blocks");
    }
    m_setback = m_outlines.empty() && (m_trace.Empty() ? blocks : chosen) ? kSetbackMetres : 0;
}

std::shared_ptr<const Buildings> Map::GetBuildings() const {
    if (!m_buildings && (m_setback > 0 || !m_outlines.empty())) {
        std::vector<Wall> walls =
            m_setback > 0 ? BlockWalls(Streets(), m_setback) : std::vector<Wall>();
        for (const Outline& outline : m_outlines) {
            for (Offset from = outline.back(); const Offset to : outline) {
                walls.push_back({std::exchange(from, to), to});
            }
        }
        m_buildings = std::make_shared<Buildings>(walls);
    }
    return m_buildings;
}

bool Map::Indoors(Offset point) const {
    return std::ranges::any_of(
        m_outlines, [point](const Outline& outline) { return Contains(outline, point); });
}

}  // namespace v2xgym
