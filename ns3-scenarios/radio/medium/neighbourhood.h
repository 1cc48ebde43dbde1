#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mobility/mobility.h"

namespace v2xgym {

/// The vehicles that are present, as columns, ordered so that those within reach of a point lie in
/// a few unbroken runs: by band of y, then by x.
class Neighbourhood {
  public:
    struct Run {
        int first;
        int count;
    };

    /// Searches are quickest for the usual reach.
    Neighbourhood(const Surface& surface, double usualReach);

    void Update(std::span<const Vehicle> vehicles);

    /// Runs, none overlapping, that hold at least everyone within reach. Valid until the next call.
    std::span<const Run> Around(const Vehicle& vehicle, double reach);

    /// No two vehicles are farther apart.
    [[nodiscard]] double Diameter() const { return m_diameter; }

    [[nodiscard]] int Count() const { return static_cast<int>(m_keys.size()); }
    /// By vehicle: its index in the columns, if it is present.
    [[nodiscard]] std::span<const int> Places() const { return m_places; }

    // Each column can be read one whole vector past its end.
    std::vector<int32_t> ids;
    std::vector<float> x;
    std::vector<float> y;
    std::vector<float> antennaHeight;
    std::vector<int32_t> eastWestStreet;
    std::vector<int32_t> northSouthStreet;

  private:
    struct Key {
        double order;
        int id;
        auto operator<=>(const Key&) const = default;
    };

    [[nodiscard]] int BandOf(double atY) const;
    void AddRuns(int band, double atX, double reach);
    void AddRun(int band, double fromX, double toX);

    Surface m_surface;
    double m_diameter = 0;
    int m_bands;  ///< around the seam; 0 without one
    double m_bandHeight;
    std::vector<Key> m_keys;
    std::vector<int> m_places;
    std::vector<Run> m_runs;
};

}  // namespace v2xgym
