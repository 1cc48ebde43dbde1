#include "radio/phy/decoder.h"

#include <array>
#include <cstddef>

#include "radio/vector_math.h"

namespace v2xgym {
namespace {

constexpr int kChunk = 256;

/// Sums over a transmission's subchannels, for a chunk of its receivers.
struct Sums {
    std::array<float, kChunk> power;
    std::array<float, kChunk> withInterference;  ///< of exp(-SINR / beta)
    std::array<float, kChunk> alone;             ///< of exp(-SNR / beta)
};

V2XGYM_INLINE float Sinr(float signal, float total, float noise) {
    return signal / (noise + Max(0.0F, total - signal));
}

template <bool kFirst>
V2XGYM_INLINE void Add(int count, const float* signal, const float* total, float noise, float beta,
                       Sums& sums) {
    const float slope = -1 / beta;
    const float slopeAlone = slope / noise;
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        sums.power[i] = (kFirst ? 0 : sums.power[i]) + signal[i];
        sums.withInterference[i] =
            (kFirst ? 0 : sums.withInterference[i]) + Exp(slope * Sinr(signal[i], total[i], noise));
        sums.alone[i] = (kFirst ? 0 : sums.alone[i]) + Exp(slopeAlone * signal[i]);
    }
}

V2XGYM_VECTORISED void DecodeChunk(Decoder decoder, const TransportFormat& format, Hearing in,
                                   Verdicts out) {
    Sums sums;  // NOLINT(cppcoreguidelines-pro-type-member-init): the first Add writes it
    Add<true>(in.count, in.signal, in.total, decoder.noiseMw, format.beta, sums);
    for (ptrdiff_t part = 1; part < format.width; ++part) {
        Add<false>(in.count, in.signal + (part * in.signalStride),
                   in.total + (part * in.totalStride), decoder.noiseMw, format.beta, sums);
    }
    const auto width = static_cast<float>(format.width);
    const float* controlSinr = format.controlSinr.data();
    const float* dataLimit = format.dataLimit.data();
#pragma omp simd
    for (int i = 0; i < in.count; ++i) {
        const float sinr = Sinr(in.signal[i], in.total[i], decoder.noiseMw);
        const float needed = controlSinr[LowField(in.packetBits[i])];
        const float limit = width * dataLimit[NextField(in.packetBits[i])];
        const float power = sums.power[i];
        const Outcome before = out.outcome[i];

        Outcome outcome = sums.withInterference[i] > limit ? kCollision : kDelivered;
        outcome = sinr < needed ? kCollision : outcome;
        outcome = sums.alone[i] > limit ? kNoise : outcome;
        outcome = in.signal[i] < needed * decoder.noiseMw ? kNoise : outcome;
        outcome = power < decoder.sensitivityMw ? kTooWeak : outcome;
        float signalled = sinr < needed ? 0 : power;
        signalled = power < decoder.sensitivityMw ? 0 : signalled;

        out.outcome[i] = before == kDelivered ? outcome : before;
        out.sinr[i] = before == kDelivered ? sinr : 0;
        out.signalledMw[i] = before == kDelivered ? signalled : 0;
    }
}

}  // namespace

void Decoder::Decode(const TransportFormat& format, const Hearing& hearing,
                     const Verdicts& out) const {
    for (int at = 0; at < hearing.count; at += kChunk) {
        DecodeChunk(*this, format,
                    {Min(kChunk, hearing.count - at), hearing.signal + at, hearing.signalStride,
                     hearing.total + at, hearing.totalStride, hearing.packetBits + at},
                    {out.outcome + at, out.sinr + at, out.signalledMw + at});
    }
}

}  // namespace v2xgym
