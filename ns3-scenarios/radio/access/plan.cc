#include "radio/access/plan.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/errors.h"
#include "radio/access/wifi/format.h"
#include "radio/vector_math.h"

namespace v2xgym {
namespace {

/// An ns-3 LTE cell has 320 sounding slots, and needs some spare ones during random access.
constexpr int kMaxLteUsers = 300;
constexpr int kMaxPacketLevelVehicles = 2000;
constexpr double kNrPrbsAt20Mhz = 51;

}  // namespace

AccessPlan::AccessPlan(Settings& settings, std::vector<Site> givenSites, bool reliableLinks)
    : sites(std::move(givenSites)),
      reliable(reliableLinks),
      vehicleDbm(settings.Real("tx_power_dbm", 23, {-10, 33}, "dBm", "A vehicle's transmit power")),
      shadowingDb(settings.Real("shadowing_db", 3, {0, 12}, "dB",
                                "Deviation of the shadowing between a vehicle and a site")),
      environmentHeight(ReadEnvironmentHeight(settings)),
      backhaulNs(std::llround(1e6 * settings.Real("backhaul_ms", 2, {0, 500}, "ms",
                                                  "One-way delay from a site to the server"))),
      queueBytes(reliable
                     ? std::numeric_limits<int64_t>::max()
                     : int64_t{1000} * settings.Integer("queue_kb", 32, {2, 10'000}, "kB",
                                                        "An LTE or NR user's buffer, each way")),
      nr(ReadNrFormat(settings)) {
    if (std::ranges::find(sites, Technology::kLte, &Site::technology) != sites.end()) {
        lte = ReadLteFormat(settings);
    }
}

const CellFormat& AccessPlan::FormatAt(int site) const {
    return sites[site].technology == Technology::kLte && lte ? *lte : nr;
}

double AccessPlan::SiteDbm(int site) const {
    const bool isNr = sites[site].technology == Technology::kNr;
    return RadioAt(site).siteDbm + (isNr ? ToDb(nr.prbs / kNrPrbsAt20Mhz) : 0);
}

double AccessPlan::PathLossDb(int site, const Vehicle& vehicle) const {
    const Radio& radio = RadioAt(site);
    return radio.PathLossDb(sites[site].DistanceTo(vehicle), radio.siteHeight, environmentHeight);
}

double AccessPlan::ExtraGainDb(uint64_t seed, int site, double x, double y) const {
    return RadioAt(site).siteGainDb + (shadowingDb * ShadowAt(seed, site, x, y));
}

double AccessPlan::GainDb(uint64_t seed, int site, const Vehicle& vehicle) const {
    return ExtraGainDb(seed, site, vehicle.x, vehicle.y) - PathLossDb(site, vehicle);
}

std::array<double, 2> AccessPlan::SnrDb(int site, double gainDb) const {
    const Radio& radio = RadioAt(site);
    const double hertz = radio.cellular ? FormatAt(site).BandwidthHz()
                                        : WifiFormatOf(sites[site].technology).BandwidthHz();
    return {vehicleDbm + gainDb - NoiseDbm(hertz, radio.siteNoiseFigureDb),
            SiteDbm(site) + gainDb - NoiseDbm(hertz, radio.vehicleNoiseFigureDb)};
}

double AccessPlan::Rate(int site, Direction direction, double gainDb, int users) const {
    const double snrDb = SnrDb(site, gainDb)[direction];
    if (RadioAt(site).cellular) {
        return FormatAt(site).Rate(direction, snrDb, users);
    }
    const double senderDbm = direction == kUp ? vehicleDbm : RadioAt(site).siteDbm;
    const WifiFormat& format = WifiFormatOf(sites[site].technology);
    return senderDbm + gainDb >= format.senseDbm ? format.LoneRate(snrDb) / users : 0;
}

void AccessPlan::WriteSites(const Surface& surface, std::span<double> xy) const {
    for (auto out = xy.begin(); const Site& site : sites) {
        *out++ = site.x + surface.originX;
        *out++ = site.y + surface.originY;
    }
}

void AccessPlan::RequireRoomAtFull(int vehicles) const {
    if (const int most = lte ? kMaxLteUsers : kMaxPacketLevelVehicles; vehicles > most) {
        throw SettingError(Text("At phy=full this scenario holds up to ", most, " vehicles, not ",
                                vehicles, ". Use fewer, or phy=fast."));
    }
}

}  // namespace v2xgym
