#include "radio/medium/far_field.h"

#include <cmath>
#include <cstddef>
#include <numbers>

namespace v2xgym {
namespace {

struct Source {
    float x;
    float y;
    Seam seamX;
    Seam seamY;
    float from;  ///< the ring of distances that it covers
    float to;
    float powerAtOneMetre;
};

/// The mean of 10^(-X/10) for a normal X in dB.
float MeanGain(double meanDb, double deviationDb) {
    const double spread = deviationDb * std::numbers::ln10 / 10;
    return static_cast<float>(FromDb(-meanDb) * std::exp(spread * spread / 2));
}

V2XGYM_VECTORISED void AddRun(Source source, int count, const float* x, const float* y,
                              float* energy) {
    // Blockage between cars is 5 dB up to 541 m, and then rises as 15 log d.
    static const float kBlocked = MeanGain(5, 4);
    const float blocked = kBlocked;
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        const float dx = source.seamX.Shortest(x[i] - source.x);
        const float dy = source.seamY.Shortest(y[i] - source.y);
        const float metres = std::sqrt((dx * dx) + (dy * dy));
        const float inverse = 1 / Max(metres, source.from);
        const float beyond = Min(1.0F, 541 * inverse);
        const float inSight = Max(0.0F, LosProbability<PathLoss::kHighway>(metres));
        const float gain = inSight + ((1 - inSight) * blocked * beyond * std::sqrt(beyond));
        float power = source.powerAtOneMetre * inverse * inverse * gain;
        power = metres > source.from ? power : 0;
        energy[i] += metres <= source.to ? power : 0;
    }
}

}  // namespace

void AddFarField(const MediumConfig& config, const Mobility& mobility, Neighbourhood& near,
                 std::span<const Transmission> transmissions, float* energy, int stride) {
    const Propagation& propagation = config.propagation;
    // The extra metre spares a ring of twice the cut-off, whose width puts a few pairs just beyond.
    if (propagation.model != PathLoss::kHighway || near.Diameter() <= propagation.cutoff + 1) {
        return;
    }
    const Surface& surface = mobility.GetSurface();
    const double reach = kFarFieldReach * propagation.cutoff;
    const float gain = MeanGain(PathLossFormula(propagation).Clear<PathLoss::kHighway>(0),
                                propagation.shadowing ? 3 : 0);
    for (const Transmission& sent : transmissions) {
        const int own = near.Places()[sent.sender];
        const Source source{near.x[own],
                            near.y[own],
                            Seam(surface.SeamX()),
                            Seam(surface.SeamY()),
                            static_cast<float>(propagation.cutoff),
                            static_cast<float>(reach),
                            gain * sent.powerMw / static_cast<float>(sent.format->width)};
        for (const auto run : near.Around(mobility.Vehicles()[sent.sender], reach)) {
            for (int part = 0; part < sent.format->width; ++part) {
                const ptrdiff_t row = ptrdiff_t{sent.firstSubchannel + part} * stride;
                AddRun(source, run.count, &near.x[run.first], &near.y[run.first],
                       energy + row + run.first);
            }
        }
    }
}

}  // namespace v2xgym
