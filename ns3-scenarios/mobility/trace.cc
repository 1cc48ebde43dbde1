#include "mobility/trace.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/errors.h"

namespace v2xgym {
namespace {

constexpr size_t kColumns = 4;
/// Single precision then still resolves a quarter of a metre.
constexpr double kMaxExtent = 4e6;
/// A step that falls on a sample's time must not miss it by a rounding error.
constexpr double kSameTime = 1e-6;

bool IsGap(const Trace::Sample& sample) {
    return std::isnan(sample.x) || std::isnan(sample.y);
}

/// `track` starts at the last sample that is not after `seconds`, if there is one.
void Follow(std::span<const Trace::Sample> track, double seconds, Vehicle& vehicle) {
    const Trace::Sample& from = track[0];
    const bool moving = track.size() > 1 && !IsGap(track[1]);
    const double elapsed = seconds - from.time;
    if (elapsed < -kSameTime || IsGap(from) || (!moving && elapsed > kSameTime)) {
        vehicle.presence = track.size() == 1 && elapsed > 0 ? Presence::kGone : Presence::kAway;
        return;
    }
    if (moving) {
        vehicle.vx = (track[1].x - from.x) / (track[1].time - from.time);
        vehicle.vy = (track[1].y - from.y) / (track[1].time - from.time);
    }
    vehicle.x = from.x + (vehicle.vx * std::max(0.0, elapsed));
    vehicle.y = from.y + (vehicle.vy * std::max(0.0, elapsed));
    vehicle.presence = Presence::kPresent;
}

}  // namespace

Trace::Trace(std::span<const double> rows) {
    if (rows.size() % kColumns != 0) {
        throw SettingError("A trace has four columns: vehicle, time, x and y.");
    }
    double start = std::numeric_limits<double>::infinity();
    m_surface.originX = m_surface.originY = start;
    for (size_t row = 0; row < rows.size(); row += kColumns) {
        start = std::fmin(start, rows[row + 1]);
        m_surface.originX = std::fmin(m_surface.originX, rows[row + 2]);
        m_surface.originY = std::fmin(m_surface.originY, rows[row + 3]);
    }
    for (size_t row = 0; row < rows.size(); row += kColumns) {
        const Sample sample{rows[row + 1] - start, rows[row + 2] - m_surface.originX,
                            rows[row + 3] - m_surface.originY};
        if (rows[row] == Vehicles()) {
            if (Vehicles() == kMaxVehicles) {
                throw SettingError(Text("The trace has more than ", kMaxVehicles,
                                        " vehicles. Cut it to a shorter time or a smaller area."));
            }
            m_tracks.emplace_back();
        } else if (Empty() || rows[row] != Vehicles() - 1 ||
                   sample.time < m_tracks.back().back().time) {
            throw SettingError("A trace's samples must be sorted by vehicle and then by time.");
        }
        if (!std::isfinite(sample.time) || std::isinf(rows[row + 2] + rows[row + 3]) ||
            sample.x > kMaxExtent || sample.y > kMaxExtent) {
            throw SettingError(Text("A trace's times must be finite, and its positions within ",
                                    kMaxExtent / 1000, " km of each other."));
        }
        m_tracks.back().push_back(sample);
        m_seconds = std::max(m_seconds, sample.time);
        m_extent = {std::fmax(m_extent.x, sample.x), std::fmax(m_extent.y, sample.y)};
    }
}

double Trace::Steps(double stepSeconds) const {
    return Empty() ? 0 : std::max(1.0, std::floor((m_seconds + kSameTime) / stepSeconds));
}

TracePlayback::TracePlayback(const Trace& trace, std::span<const float> antennaHeights)
    : Mobility(trace.GetSurface(), static_cast<int>(antennaHeights.size())) {
    for (int index = 0; index < Count(); ++index) {
        m_vehicles[index].antennaHeight = antennaHeights[index];
        m_remaining.push_back(trace.Track(index));
    }
    MoveTo(0);
}

void TracePlayback::MoveTo(double seconds) {
    for (int index = 0; auto& track : m_remaining) {
        // A gap's marker may share its time with the sample before it, which still holds then.
        while (track.size() > 1 &&
               track[1].time <= seconds + (IsGap(track[1]) ? -kSameTime : kSameTime)) {
            track = track.subspan(1);
        }
        Follow(track, seconds, m_vehicles[index++]);
    }
}

}  // namespace v2xgym
