#include "radio/sidelink/cutoff.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"

namespace v2xgym {
namespace {

/// Neighbour tables and inter-reception times keep something for each pair in reach.
constexpr double kMaxPairs = 2e8;
constexpr double kLongestDefault = 5000;
constexpr double kStepMetres = 100;

/// How far along a highway half of the SCIs are decoded without interference. Vehicles within this
/// distance exclude each other's resources.
double SciRange(const Propagation& propagation, const Transceiver& transceiver, const Pool& pool) {
    const double neededMw = std::max<double>(
        transceiver.sensitivityMw,
        pool.formats[0].controlSinr[kQuantileCount / 2] * pool.band.NoiseMw(transceiver) *
            static_cast<double>(pool.narrowest) / propagation.rxAntennas);
    const double budgetDb = ToDb(transceiver.powerMw / neededMw) + propagation.AntennaGainsDb();
    const PathLossFormula formula(propagation);
    double metres = kBaseCutoff;
    while (metres < kLongestDefault) {
        const float logDistance = Log10(static_cast<float>(metres));
        if (formula.Clear<PathLoss::kHighway>(logDistance) + kPartialBlockage.MeanDb(logDistance) >
            budgetDb) {
            break;
        }
        metres += kStepMetres;
    }
    return metres;
}

double NeededCutoff(const Propagation& propagation, const Road& road,
                    const Transceiver& transceiver, const Pool& pool) {
    double metres = propagation.cutoff;
    if (propagation.model == PathLoss::kHighway) {
        metres = SciRange(propagation, transceiver, pool);
        if (road.trace.Empty()) {
            // Once the nearer vehicles fill the pool twice, the RSRP threshold hides the rest.
            metres = std::min(metres, pool.resources * road.length / road.vehicles);
        }
    }
    const double diameter = road.Extent().Length() / (road.Wraps() ? 2 : 1);
    return std::max(kBaseCutoff, kStepMetres * std::ceil(std::min(metres, diameter) / kStepMetres));
}

}  // namespace

double PairsInReach(const Road& road, double cutoff) {
    return std::min(1.0, 2 * cutoff / road.length) * road.vehicles * road.vehicles;
}

Propagation ReadPropagation(Settings& settings, const Road& road, const Transceiver& transceiver,
                            const Pool& pool) {
    Propagation propagation(
        settings, road.layout == Road::Layout::kUrban ? PathLoss::kUrban : PathLoss::kHighway);
    propagation.truckShare = road.TruckShare();
    if (!settings.Given("cutoff_m") && !settings.InPreset("cutoff_m")) {
        propagation.cutoff = NeededCutoff(propagation, road, transceiver, pool);
        settings.Derive("cutoff_m", propagation.cutoff);
    }
    if (road.trace.Empty() && PairsInReach(road, propagation.cutoff) > kMaxPairs) {
        throw SettingError(
            Text(road.vehicles, " vehicles on ", road.length, " m make over ", kMaxPairs / 1e6,
                 " million pairs within cutoff_m. Lengthen the road, or lower cutoff_m."));
    }
    return propagation;
}

}  // namespace v2xgym
