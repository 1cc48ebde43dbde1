#include "scenarios/network_selection/views.h"

#include <algorithm>

#include "core/observation_writer.h"
#include "radio/vector_math.h"
#include "scenarios/network_selection/groups.h"

namespace v2xgym {
namespace {

/// The vehicle's number; then full, class and current network as four flags each; then each
/// network's load, signal and attributes.
constexpr int kAttributesSize =
    1 + (3 * kNetworks) + (kNetworks * (2 + std::tuple_size_v<Attributes>));
constexpr Attributes kObservedUnits{10, 100, 100, 30, 15, 10};

// docs/beyond/network-selection.md defines these, and agents/rules/ reads them in this order.
constexpr int kOptionValues = 10;
constexpr double kLookAheadSeconds = 4;
/// A vehicle's own need is small beside a network's load.
constexpr double kNeedScale = 10;

/// In the units of congestion: for a place on a network that has none left.
constexpr double kFullCost = 0.1;

double Flag(bool value) {
    return value ? 1 : 0;
}

/// The share of the network's places that others have taken.
double Taken(const Users& users, int network, int vehicle) {
    return static_cast<double>(users.OthersOn(network, vehicle)) /
           users.GetNetworks().capacities.at(network);
}

void WriteAttributes(const Users& users, int vehicle, ObservationWriter& out) {
    out.Put({static_cast<double>(vehicle) / users.GetMobility().Count()});
    for (int network = 0; network < kNetworks; ++network) {
        out.Put({Flag(Taken(users, network, vehicle) >= 1)});
    }
    for (int trafficClass = 0; trafficClass < kClasses; ++trafficClass) {
        out.Put({Flag(trafficClass == users.ClassOf(vehicle))});
    }
    for (int network = 0; network < kNetworks; ++network) {
        out.Put({Flag(network == users.ChoiceOf(vehicle))});
    }
    for (int network = 0; network < kNetworks; ++network) {
        out.Put({Taken(users, network, vehicle), (users.SignalDbm(network, vehicle) + 90) / 50});
        for (int index = 0; const double attribute : users.Announced(network)) {
            out.Put({attribute / kObservedUnits.at(index++)});
        }
    }
}

void WriteOptions(const Users& users, int vehicle, ObservationWriter& out) {
    const Airtime& airtime = users.GetAirtime();
    const Vehicle& place = users.GetMobility().Vehicles()[vehicle];
    for (int network = 0; network < kNetworks; ++network) {
        const bool own = network == users.ChoiceOf(vehicle);
        const bool full = Taken(users, network, vehicle) >= 1;
        const bool open = !full && users.GetNetworks().plan.sites[network].Covers(place);
        const Shares others = airtime.Others(vehicle, network);
        const Shares now = airtime.Expected(vehicle, users.ClassOf(vehicle), network, 0);
        const Shares soon =
            airtime.Expected(vehicle, users.ClassOf(vehicle), network, kLookAheadSeconds);
        out.Put({Flag(own || open), Flag(own), Flag(!open), Taken(users, network, vehicle)});
        for (const Direction direction : {kUp, kDown}) {
            out.Put({others[direction], kNeedScale * now[direction], kNeedScale * soon[direction]});
        }
    }
}

}  // namespace

int ViewSize(SelectionView view) {
    return view == SelectionView::kOptions ? kNetworks * kOptionValues : kAttributesSize;
}

void WriteView(SelectionView view, const Users& users, int vehicle, std::span<float> values) {
    ObservationWriter out(values, kLowestSelectionObservation, kHighestSelectionObservation);
    if (view == SelectionView::kOptions) {
        WriteOptions(users, vehicle, out);
    } else {
        WriteAttributes(users, vehicle, out);
    }
}

void WriteSituation(const Users& users, int vehicle, std::span<double> values) {
    const bool known = vehicle != kNobody;
    auto out = values.begin();
    *out++ = vehicle;
    *out++ = known ? users.ClassOf(vehicle) : 0;
    *out++ = known ? users.ChoiceOf(vehicle) : 0;
    for (int network = 0; network < kNetworks; ++network) {
        *out++ = known ? users.SignalDbm(network, vehicle) : kThermalDbmPerHz;
        *out++ = known ? users.OthersOn(network, vehicle) : users.CountOn(network);
        *out++ = users.GetNetworks().capacities.at(network);
        out = std::ranges::copy(users.Announced(network), out).out;
    }
}

void WriteHindsight(const Users& users, int vehicle, int networkBefore, double handoverCost,
                    std::span<double> costs) {
    for (int network = 0; network < kNetworks; ++network) {
        costs[network] = users.GetAirtime().Foresee(vehicle, users.ClassOf(vehicle), network) +
                         (kFullCost * Flag(Taken(users, network, vehicle) >= 1)) +
                         (handoverCost * Flag(network != networkBefore));
    }
}

}  // namespace v2xgym
