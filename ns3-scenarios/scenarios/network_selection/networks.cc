#include "scenarios/network_selection/networks.h"

#include <algorithm>
#include <cmath>
#include <string>

namespace v2xgym {
namespace {

struct Description {
    const char* name;
    Site site;  ///< from the middle of the map
    int capacity;
    std::array<Range, 6> attributes;
};

// clang-format off
constexpr std::array<Description, kNetworks> kTable{{
    {"lte", {Technology::kLte, -150, 150, 1000}, 40,
     {{{4, 4}, {40, 80}, {15, 40}, {6, 20}, {1, 5}, {4.5, 4.5}}}},
    {"wlan1", {Technology::kWlan, -60, 10, 300}, 20,
     {{{8, 8}, {70, 90}, {30, 65}, {4, 15}, {2, 10}, {0.5, 0.5}}}},
    {"wlan2", {Technology::kWlan, 60, -10, 300}, 20,
     {{{6, 6}, {70, 90}, {30, 65}, {4, 15}, {2, 10}, {0.5, 0.5}}}},
    {"5g", {Technology::kNr, 30, 30, 500}, 40,
     {{{100, 100}, {1, 25}, {1, 10}, {0.1, 8}, {0.1, 1}, {7, 7}}}},
}};
// clang-format on

constexpr double kEdgeSignalDbm = -90;
/// Announced as the delay of a network that delivered nothing of what it was given.
constexpr double kOutageDelayMs = 2000;

std::vector<Site> PlaceSites(Settings& settings, const Road& road) {
    const Offset extent = road.Extent();
    std::vector<Site> sites;
    for (const Description& network : kTable) {
        const double radius =
            settings.Real(std::string("radius_") + network.name + "_m", network.site.radius,
                          {1, 1e4}, "m", "A vehicle further away has no link to it");
        sites.push_back({network.site.technology, network.site.x + (extent.x / 2),
                         network.site.y + (extent.y / 2), radius});
    }
    return sites;
}

}  // namespace

Networks::Networks(Settings& settings, const Road& road)
    : plan(settings, PlaceSites(settings, road), false) {
    std::ranges::transform(kTable, capacities.begin(), [&settings](const Description& network) {
        return settings.Integer(std::string("capacity_") + network.name, network.capacity,
                                {1, kMaxVehicles}, "users", "With more users it is worth nothing");
    });
}

double Networks::SignalDbm(int network, const Vehicle& vehicle) const {
    const Site& site = plan.sites[network];
    return kEdgeSignalDbm +
           (35 * std::log10(site.radius / std::max(1.0, site.DistanceTo(vehicle))));
}

Attributes TabledAttributes(int network, Random& random) {
    Attributes attributes{};
    for (int index = 0; const Range& range : kTable.at(network).attributes) {
        attributes.at(index++) = random.Uniform(range.low, range.high);
    }
    return attributes;
}

void AnnounceMeasured(int network, std::span<const int> links, std::span<const Qos> vehicles,
                      Attributes& attributes) {
    std::array<double, 4> sums{};
    std::array<double, 4> users{};
    for (size_t vehicle = 0; vehicle < links.size(); ++vehicle) {
        const Qos& qos = vehicles[vehicle];
        if (links[vehicle] != network || qos.seconds == 0) {
            continue;
        }
        const std::array known{true, qos.delivered > 0, qos.changes > 0,
                               qos.delivered + qos.lost > 0};
        for (int index = 0; const double mean : qos.Means()) {
            sums.at(index) += mean;
            users.at(index) += known.at(index) ? 1 : 0;
            ++index;
        }
    }
    constexpr std::array kScale{1, 1, 1, 100};  // loss is announced in percent
    for (size_t index = 0; index < sums.size(); ++index) {
        if (users.at(index) > 0) {
            attributes.at(index) = kScale.at(index) * sums.at(index) / users.at(index);
        }
    }
    if (users[1] == 0 && users[3] > 0) {
        attributes[1] = kOutageDelayMs;
    }
}

}  // namespace v2xgym
