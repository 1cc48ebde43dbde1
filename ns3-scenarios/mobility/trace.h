// A trace as a scenario uses it: cropped, and with the times at which its episodes start.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/settings.h"
#include "mobility/occupancy.h"
#include "mobility/tracks.h"

namespace v2xgym {

class Trace {
  public:
    /// The presets that suit real traffic, which a trace takes unless the user names one.
    struct Presets {
        std::string usual;
        std::string urban{};  ///< if it is another
    };

    /// Reads `trace`, its crop and `trace_start_s`. Read it before any setting that a preset has.
    Trace(Settings& settings, const std::string& help, const Presets& presets);

    [[nodiscard]] bool Empty() const { return m_tracks->Empty(); }
    /// The most that are present at once.
    [[nodiscard]] int Vehicles() const { return m_occupancy.Peak(); }
    /// How many are present at the start of an episode, on average.
    [[nodiscard]] double UsualVehicles() const { return m_occupancy.BusyMean(); }
    [[nodiscard]] std::span<const Visit> Visits() const { return m_visits; }

    /// How many whole steps the longest episode has, but at least one; 0 if there is no trace.
    [[nodiscard]] double Steps(double stepSeconds) const;
    /// When the episode of a seed starts, in the samples' time. It ends before the trace does.
    [[nodiscard]] double Start(uint64_t seed, double episodeSeconds) const;

    /// The streets that are driven on in the whole file, and those within the crop.
    [[nodiscard]] std::span<const Street> AllStreets() const;
    [[nodiscard]] std::span<const Street> CroppedStreets() const;
    /// Whether it is of a town: its streets enclose blocks, and its traffic is not a motorway's.
    [[nodiscard]] bool IsUrban() const;

    [[nodiscard]] double ClockOrigin() const { return m_tracks->ClockOrigin(); }
    [[nodiscard]] const Offset& Extent() const { return m_tracks->Extent(); }
    [[nodiscard]] const Surface& GetSurface() const { return m_tracks->GetSurface(); }

  private:
    void ReadCrop(Settings& settings);
    /// Narrows the crop to a square in which at most so many vehicles are present at once.
    void CropTo(int vehicles, Settings& settings);
    void ReadStart(Settings& settings);

    std::shared_ptr<const Tracks> m_tracks;  ///< shared, since the visits point into it
    Crop m_crop;
    bool m_cropped = false;
    std::vector<Visit> m_visits;
    Occupancy m_occupancy{{}};
    std::optional<double> m_start;
    // Each is found when it is first needed.
    mutable std::vector<Street> m_allStreets;
    mutable std::vector<Street> m_croppedStreets;
};

/// The corners of the buildings that the user gave, or else of those that came with the trace.
std::span<const double> GivenOutlines(const Settings& settings);

}  // namespace v2xgym
