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
/// At `full` each vehicle has a device for each LTE cell.
constexpr int kMaxLteDevices = 3000;
constexpr double kNrPrbsAt20Mhz = 51;
constexpr double kLeastUsefulRate = 1e6;

/// How far behind a building a lone vehicle still gets a useful rate each way, without shadowing.
double NlosRadius(const AccessPlan& plan, int site) {
    const Radio& radio = plan.RadioAt(site);
    double reached = 1;
    for (int step = 8192; step >= 1; step /= 2) {
        const double metres = reached + step;
        const double gainDb =
            radio.siteGainDb - radio.PathLossDb(metres, radio.siteHeight, plan.environmentHeight) -
            radio.BuildingLossDb(metres, radio.siteHeight, plan.environmentHeight);
        if (std::min(plan.Rate(site, kUp, gainDb, 1), plan.Rate(site, kDown, gainDb, 1)) >=
            kLeastUsefulRate) {
            reached = metres;
        }
    }
    return std::min(reached, plan.sites[site].radius);
}

}  // namespace

AccessPlan::AccessPlan(Settings& settings, std::vector<Site> givenSites, bool reliableLinks,
                       std::shared_ptr<const Buildings> givenBuildings)
    : sites(std::move(givenSites)),
      buildings(std::move(givenBuildings)),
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
    for (int site = 0; buildings && site < Sites(); ++site) {
        sites[site].nlosRadius = NlosRadius(*this, site);
    }
}

double AccessPlan::Remoteness(const Site& site, Offset point) const {
    const double distance = (point - site.Position()).Length();
    const bool hidden =
        distance <= site.radius && site.nlosRadius < site.radius && Blocked(site.Position(), point);
    return distance / (hidden ? site.nlosRadius : site.radius);
}

int AccessPlan::BestSite(int first, int count, Offset point) const {
    int best = first;
    double least = std::numeric_limits<double>::infinity();
    for (int index = first; count > 1 && index < first + count; ++index) {
        // A building can only make it more remote, so most sites need no test for one.
        if (const Site& site = sites[index];
            (point - site.Position()).Length() < least * site.radius) {
            if (const double remoteness = Remoteness(site, point); remoteness < least) {
                least = remoteness;
                best = index;
            }
        }
    }
    return best;
}

double AccessPlan::BuildingLossDb(const Radio& radio, Offset antenna, double height,
                                  Offset vehicle) const {
    return Blocked(antenna, vehicle)
               ? radio.BuildingLossDb((vehicle - antenna).Length(), height, environmentHeight)
               : 0;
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
    const Radio& radio = RadioAt(site);
    return radio.siteGainDb + (shadowingDb * ShadowAt(seed, site, x, y)) -
           BuildingLossDb(radio, sites[site].Position(), radio.siteHeight, {x, y});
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

void AccessPlan::WriteRadii(std::span<double> radii) const {
    std::ranges::transform(sites, radii.begin(), &Site::radius);
}

void AccessPlan::UnsetLinks(Settings& settings) {
    settings.Unset({"shadowing_db", "environment_height_m", "nr_mhz", "tdd_pattern", "lte_mhz"});
}

int AccessPlan::RoomAtFull() const {
    const auto cells =
        static_cast<int>(std::ranges::count(sites, Technology::kLte, &Site::technology));
    return cells > 0 ? std::min(kMaxLteUsers, kMaxLteDevices / cells) : kMaxPacketLevelVehicles;
}

void AccessPlan::RequireRoomAtFull(int vehicles) const {
    if (vehicles > RoomAtFull()) {
        throw SettingError(Text("At phy=full this scenario holds up to ", RoomAtFull(),
                                " vehicles, not ", vehicles,
                                ". Use fewer (of a trace, with crop_vehicles), or phy=fast."));
    }
}

}  // namespace v2xgym
