#include "radio/access/radios.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/random.h"
#include "radio/channel/propagation.h"

namespace v2xgym {
namespace {

constexpr std::array kRadios{
    Radio{2.0, 46, 14, 25, 5, 9, true},
    Radio{3.5, 33, 8, 10, 5, 9, true},
    Radio{5.5, 23, 0, 5, 7, 7, false},
    Radio{5.89, 23, 0, kVehicleAntennaHeight, 9, 9, false},
};

constexpr double kShadowCellMetres = 50;

double HashedNormal(uint64_t key) {
    const uint64_t bits = Mix64(key);
    const double radius = (static_cast<double>(bits >> 32U) + 0.5) * 0x1p-32;
    const double turn = static_cast<double>(static_cast<uint32_t>(bits)) * 0x1p-32;
    return std::sqrt(-2 * std::log(radius)) * std::cos(2 * std::numbers::pi * turn);
}

}  // namespace

const Radio& RadioOf(Technology technology) {
    return kRadios.at(static_cast<size_t>(technology));
}

double Radio::PathLossDb(double distance, double height) const {
    if (cellular) {
        return MacroLossDb(Offset{distance, height - kVehicleAntennaHeight}.Length(), carrierGhz);
    }
    constexpr double kClutterHeight = 0.5;
    return WinnerB1(carrierGhz, height - kClutterHeight, kVehicleAntennaHeight - kClutterHeight)
        .LossDb(static_cast<float>(std::log10(std::max(distance, 1.0))));
}

double MacroLossDb(double distance, double carrierGhz) {
    return 128.1 + (10 * kMacroExponent * std::log10(distance / 1000)) +
           (20 * std::log10(carrierGhz / 2));
}

double NoiseDbm(double bandwidthHz, double noiseFigureDb) {
    return kThermalDbmPerHz + ToDb(bandwidthHz) + noiseFigureDb;
}

double ShadowAt(uint64_t seed, int site, double x, double y) {
    const double column = std::floor(x / kShadowCellMetres);
    const double row = std::floor(y / kShadowCellMetres);
    const double east = (x / kShadowCellMetres) - column;
    const double north = (y / kShadowCellMetres) - row;
    const uint64_t key = Mix64(Mix64(seed) + site);
    double sum = 0;
    double squares = 0;
    for (const int right : {0, 1}) {
        for (const int up : {0, 1}) {
            const double weight = (right == 1 ? east : 1 - east) * (up == 1 ? north : 1 - north);
            const uint64_t corner = Mix64(key + static_cast<int64_t>(column + right));
            sum += weight * HashedNormal(corner + static_cast<int64_t>(row + up));
            squares += weight * weight;
        }
    }
    return sum / std::sqrt(squares);
}

}  // namespace v2xgym
