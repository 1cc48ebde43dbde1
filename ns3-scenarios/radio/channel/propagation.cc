#include "radio/channel/propagation.h"

#include <cmath>

namespace v2xgym {
namespace {

float AtCarrier(double constant, double slope, const Propagation& propagation) {
    return static_cast<float>(constant + (slope * std::log10(propagation.carrierGhz)));
}

}  // namespace

Propagation::Propagation(Settings& settings, PathLoss usual)
    : model(settings.Choice("path_loss", usual, {"highway", "urban", "winner-b1"},
                            "TR 37.885's highway or urban model, or WINNER+ B1 in line of sight")),
      carrierGhz(settings.Real("carrier_ghz", 5.9, {0.5, 100}, "GHz", "Carrier frequency")),
      shadowing(settings.Flag("shadowing", true, "Log-normal shadowing, correlated over distance")),
      fading(settings.Flag("fading", true, "Rice or Rayleigh fading for each slot and subchannel")),
      cutoff(settings.Real("cutoff_m", 1000, {10, kMaxCutoff}, "m",
                           "No signal is decoded or sensed beyond this distance")) {}

PathLossFormula::PathLossFormula(const Propagation& propagation)
    : m_highway(AtCarrier(32.4, 20, propagation)),
      m_urban(AtCarrier(38.77, 18.2, propagation)),
      m_buildings(AtCarrier(36.85, 18.9, propagation)),
      m_winnerNear(AtCarrier(27, 20, propagation)),
      m_winnerFar(AtCarrier(7.56 - (34.6 * std::log10(1.5)), 2.7, propagation)),  // 1.5 m antennas
      m_freeSpace(AtCarrier(46.4 - (20 * std::log10(5.0)), 20, propagation)) {}

}  // namespace v2xgym
