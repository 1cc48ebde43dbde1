// The access networks of a scenario: what all its worlds and fidelities have in common.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/settings.h"
#include "radio/access/cell/format.h"
#include "radio/access/message.h"
#include "radio/access/radios.h"

namespace v2xgym {

/// In the `resource` measurement, for a vehicle that is not on the road.
constexpr int kAbsentResource = -2;

struct AccessPlan {
    /// `reliable` links queue without limit and retry without end, as an upload needs.
    AccessPlan(Settings& settings, std::vector<Site> sites, bool reliable);

    [[nodiscard]] int Sites() const { return static_cast<int>(sites.size()); }
    [[nodiscard]] const Radio& RadioAt(int site) const { return RadioOf(sites[site].technology); }
    [[nodiscard]] const CellFormat& FormatAt(int site) const;

    /// A gNB has the same power in each PRB, so a wider carrier has more in all.
    [[nodiscard]] double SiteDbm(int site) const;

    [[nodiscard]] double PathLossDb(int site, const Vehicle& vehicle) const;
    /// The site's antenna gain and the shadowing on its link to a place.
    [[nodiscard]] double ExtraGainDb(uint64_t seed, int site, double x, double y) const;
    /// That gain, less the path loss.
    [[nodiscard]] double GainDb(uint64_t seed, int site, const Vehicle& vehicle) const;
    /// By direction, with the sender's power spread over the whole carrier.
    [[nodiscard]] std::array<double, 2> SnrDb(int site, double gainDb) const;
    /// The bits per second that a vehicle would get as one of `users` that all have data.
    [[nodiscard]] double Rate(int site, Direction direction, double gainDb, int users) const;

    /// Writes each site's x and y in the user's coordinates.
    void WriteSites(const Surface& surface, std::span<double> xy) const;

    /// Throws if `full` cannot hold this many vehicles.
    void RequireRoomAtFull(int vehicles) const;

    std::vector<Site> sites;
    bool reliable;
    double vehicleDbm;
    double shadowingDb;
    double environmentHeight;
    int64_t backhaulNs;
    int64_t queueBytes;  ///< for each user and direction of a cell
    CellFormat nr;
    std::optional<CellFormat> lte;
};

}  // namespace v2xgym
