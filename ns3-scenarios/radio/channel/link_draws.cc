#include "radio/channel/link_draws.h"

#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

namespace v2xgym {
namespace {

const Quantiles& Normal() {
    static const Quantiles quantiles =
        Invert(Tabulate(-4, 4, [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }),
               std::identity{});
    return quantiles;
}

const Quantiles& InverseOfGamma2() {
    static const Quantiles quantiles =
        Invert(Tabulate(0, 14, [](double x) { return 1 - ((1 + x) * std::exp(-x)); }),
               [](double x) { return 1 / x; });
    return quantiles;
}

/// The distribution function of Rice-faded power: a Poisson mixture of Erlang distributions.
double RiceCdf(double k, double power) {
    const double x = (k + 1) * power;
    double poisson = std::exp(-k);
    double erlangTerm = std::exp(-x);
    double erlangTail = 0;
    double tail = 0;
    for (int n = 1; n <= 40; ++n) {
        erlangTail += erlangTerm;
        tail += poisson * erlangTail;
        poisson *= k / n;
        erlangTerm *= x / n;
    }
    return 1 - tail;
}

/// The K factors are TR 37.885's means: the given one in sight, 0 dB behind a vehicle, and none
/// (Rayleigh) behind a building.
std::vector<float> FadingByState(double losKDb) {
    std::vector<float> table;
    for (const double k : {FromDb(losKDb), 1.0, 0.0}) {
        const Quantiles gains =
            Invert(Tabulate(-45, 12, [k](double db) { return RiceCdf(k, FromDb(db)); }), FromDb);
        table.insert(table.end(), gains.begin(), gains.end());
    }
    return table;
}

const float* FadingTable(const Propagation& propagation) {
    if (!propagation.fading) {
        static const std::vector<float> none(size_t{3} * kQuantileCount, 1);
        return none.data();
    }
    if (propagation.model == PathLoss::kHighway) {
        static const std::vector<float> highway = FadingByState(9);
        return highway.data();
    }
    static const std::vector<float> urban = FadingByState(3.48);
    return urban.data();
}

}  // namespace

LinkDraws::LinkDraws(const Propagation& propagation, uint64_t seed)
    : m_linkKey(static_cast<uint32_t>(Random(seed, "links").Bits())),
      m_slotKey(Random(seed, "slots").Bits()),
      m_trucksIn256(static_cast<int32_t>(std::lround(256 * propagation.truckShare))),
      m_shadowing(propagation.shadowing ? 1 : 0),
      m_normal(Normal().data()),
      m_cellsPerDecorrelation(InverseOfGamma2().data()),
      m_fading(FadingTable(propagation)) {}

}  // namespace v2xgym
