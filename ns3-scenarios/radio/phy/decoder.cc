#include "radio/phy/decoder.h"

#include <array>
#include <cstddef>
#include <numbers>

#include "radio/vector_math.h"

namespace v2xgym {
namespace {

constexpr int kChunk = 256;

/// A transmission over all its subchannels, for a chunk of its receivers.
struct Whole {
    std::array<float, kChunk> power;
    std::array<float, kChunk> sinr;
    std::array<float, kChunk> snr;  ///< what the SINR would be without interference
};

V2XGYM_INLINE float Sinr(float signal, float total, Decoder decoder) {
    return decoder.arrayGain * signal / (decoder.noiseMw + Max(0.0F, total - signal));
}

/// Turns the first subchannel's ratios into effective ones: -beta ln(mean of exp(-ratio / beta)).
V2XGYM_INLINE void Combine(const TransportFormat& format, const Hearing& in, Decoder decoder,
                           Whole& whole) {
    const float slope = -1 / format.beta;
#pragma omp simd
    for (int i = 0; i < in.count; ++i) {
        whole.sinr[i] = Exp(slope * whole.sinr[i]);
        whole.snr[i] = Exp(slope * whole.snr[i]);
    }
    const float slopeAlone = slope * decoder.arrayGain / decoder.noiseMw;
    for (ptrdiff_t part = 1; part < format.width; ++part) {
        const float* signal = in.signal + (part * in.signalStride);
        const float* total = in.total + (part * in.totalStride);
#pragma omp simd
        for (int i = 0; i < in.count; ++i) {
            whole.power[i] += signal[i];
            whole.sinr[i] += Exp(slope * Sinr(signal[i], total[i], decoder));
            whole.snr[i] += Exp(slopeAlone * signal[i]);
        }
    }
    const float share = 1 / static_cast<float>(format.width);
    const float scale = -format.beta * std::numbers::ln10_v<float>;
#pragma omp simd
    for (int i = 0; i < in.count; ++i) {
        whole.sinr[i] = scale * Log10(share * whole.sinr[i]);
        whole.snr[i] = scale * Log10(share * whole.snr[i]);
    }
}

V2XGYM_VECTORISED void DecodeChunk(Decoder decoder, const TransportFormat& format, Hearing in,
                                   Verdicts out) {
    Whole whole;
    const float perNoise = decoder.arrayGain / decoder.noiseMw;
#pragma omp simd
    for (int i = 0; i < in.count; ++i) {
        whole.power[i] = in.signal[i];
        whole.snr[i] = in.signal[i] * perNoise;
        whole.sinr[i] = Sinr(in.signal[i], in.total[i], decoder);
        out.sinr[i] = out.outcome[i] == kDelivered ? whole.sinr[i] : 0;
    }
    if (format.width > 1) {
        Combine(format, in, decoder, whole);
    }
    const float* controlSinr = format.controlSinr.data();
    const float* dataSinr = format.dataSinr.data();
    const auto rivalWeight = static_cast<float>(format.decodesOnlyStrongest);
#pragma omp simd
    for (int i = 0; i < in.count; ++i) {
        const float forControl = controlSinr[LowField(in.packetBits[i])];
        const float forData = dataSinr[NextField(in.packetBits[i])];
        const float power = whole.power[i];
        const Outcome before = out.outcome[i];

        float signalled = out.sinr[i] < forControl ? 0 : power;
        signalled = in.signal[i] < rivalWeight * in.strongest[i] ? 0 : signalled;

        Outcome outcome = whole.sinr[i] < forData ? kCollision : kDelivered;
        outcome = signalled == 0 ? kCollision : outcome;
        outcome = whole.snr[i] < forData ? kNoise : outcome;
        outcome = in.signal[i] * perNoise < forControl ? kNoise : outcome;
        outcome = power < decoder.sensitivityMw ? kTooWeak : outcome;
        signalled = power < decoder.sensitivityMw ? 0 : signalled;

        out.outcome[i] = before == kDelivered ? outcome : before;
        out.signalledMw[i] = before == kDelivered ? signalled : 0;
        out.dataSinr[i] = whole.sinr[i];
    }
}

}  // namespace

void Decoder::Decode(const TransportFormat& format, const Hearing& hearing,
                     const Verdicts& out) const {
    for (int at = 0; at < hearing.count; at += kChunk) {
        DecodeChunk(*this, format,
                    {Min(kChunk, hearing.count - at), hearing.signal + at, hearing.signalStride,
                     hearing.total + at, hearing.totalStride, hearing.packetBits + at,
                     hearing.strongest + at},
                    {out.outcome + at, out.sinr + at, out.signalledMw + at, out.dataSinr + at});
    }
}

}  // namespace v2xgym
