// How many of a trace's vehicles are present, and when that is enough for an episode to start.
#pragma once

#include <span>
#include <vector>

#include "mobility/tracks.h"

namespace v2xgym {

class Occupancy {
  public:
    /// The visits are in the order in which they begin.
    explicit Occupancy(std::span<const Visit> visits);

    /// The most vehicles that are present at once.
    [[nodiscard]] int Peak() const { return m_peak; }
    /// The mean number over the busy times, at which at least half as many are present as at the
    /// peak. A peak that lasts no time is left out of this.
    [[nodiscard]] double BusyMean() const { return m_busyMean; }
    [[nodiscard]] double FirstBusy() const { return m_busy.front().begin; }
    /// When the last vehicle leaves.
    [[nodiscard]] double End() const { return m_end; }

    /// The busy time up to `latest` before which that `share` of those times lies.
    [[nodiscard]] double BusyTime(double share, double latest) const;

  private:
    struct Stretch {
        double begin;
        double end;
        int vehicles;
    };

    int m_peak = 0;
    double m_busyMean = 0;
    double m_end = 0;
    std::vector<Stretch> m_busy;
};

}  // namespace v2xgym
