#include "mobility/occupancy.h"

#include <algorithm>
#include <cmath>

namespace v2xgym {
namespace {

/// Starts are whole numbers of this after the beginning of a busy stretch, so that they read well.
constexpr double kStartGridSeconds = 0.1;

}  // namespace

Occupancy::Occupancy(std::span<const Visit> visits) {
    if (visits.empty()) {
        return;
    }
    std::vector<double> ends(visits.size());
    std::ranges::transform(visits, ends.begin(), &Visit::end);
    std::ranges::sort(ends);
    m_end = ends.back();

    std::vector<Stretch> stretches;
    int lastingPeak = 0;
    int present = 0;
    double since = visits.front().begin;
    for (auto coming = visits.begin(); const double end : ends) {
        const auto change = [&](double time, int by) {
            if (time > since + kSameTime) {
                stretches.push_back({since, time, present});
                lastingPeak = std::max(lastingPeak, present);
            }
            since = std::max(since, time);
            m_peak = std::max(m_peak, present += by);
        };
        for (; coming != visits.end() && coming->begin <= end + kSameTime; ++coming) {
            change(coming->begin, 1);
        }
        change(end, -1);
    }

    double seconds = 0;
    for (const Stretch& stretch : stretches) {
        if (2 * stretch.vehicles < lastingPeak) {
            continue;
        }
        seconds += stretch.end - stretch.begin;
        m_busyMean += stretch.vehicles * (stretch.end - stretch.begin);
        if (!m_busy.empty() && m_busy.back().end + kSameTime >= stretch.begin) {
            m_busy.back().end = stretch.end;
        } else {
            m_busy.push_back(stretch);
        }
    }
    m_busyMean = std::isnormal(seconds) ? m_busyMean / seconds : m_peak;
    if (m_busy.empty()) {
        m_busy.push_back({since, since, m_peak});
    }
}

double Occupancy::BusyTime(double share, double latest) const {
    const auto length = [latest](const Stretch& stretch) {
        return std::max(0.0, std::min(stretch.end, latest) - stretch.begin);
    };
    double left = 0;
    for (const Stretch& stretch : m_busy) {
        left += share * length(stretch);
    }
    for (const Stretch& stretch : m_busy) {
        if (left < length(stretch)) {
            return stretch.begin + (kStartGridSeconds * std::floor(left / kStartGridSeconds));
        }
        left -= length(stretch);
    }
    return FirstBusy();
}

}  // namespace v2xgym
