// Recorded movement. The agent parses the file (python/v2xgym/traces) and sends its samples.
#pragma once

#include <span>
#include <vector>

#include "mobility/mobility.h"

namespace v2xgym {

class Trace {
  public:
    struct Sample {
        double time;  ///< seconds from the trace's first sample
        double x;     ///< metres from the surface's origin; NaN marks a gap
        double y;
    };

    /// `rows` are (vehicle, time, x, y), sorted by vehicle and then by time.
    explicit Trace(std::span<const double> rows);

    [[nodiscard]] bool Empty() const { return m_tracks.empty(); }
    [[nodiscard]] int Vehicles() const { return static_cast<int>(m_tracks.size()); }
    [[nodiscard]] std::span<const Sample> Track(int vehicle) const { return m_tracks[vehicle]; }
    /// How many whole steps it lasts, but at least one; 0 if it is empty.
    [[nodiscard]] double Steps(double stepSeconds) const;
    [[nodiscard]] const Offset& Extent() const { return m_extent; }
    [[nodiscard]] const Surface& GetSurface() const { return m_surface; }

  private:
    std::vector<std::vector<Sample>> m_tracks;
    double m_seconds = 0;
    Offset m_extent{};
    Surface m_surface;
};

/// A vehicle is present from its first sample to its last, except inside a gap, and moves in a
/// straight line between samples.
class TracePlayback : public Mobility {
  public:
    /// Plays as many of its vehicles as there are heights.
    TracePlayback(const Trace& trace, std::span<const float> antennaHeights);
    void MoveTo(double seconds) final;

  private:
    std::vector<std::span<const Trace::Sample>> m_remaining;  ///< from the last sample passed
};

}  // namespace v2xgym
