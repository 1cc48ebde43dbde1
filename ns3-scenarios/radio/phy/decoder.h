// The error model, for `fast` and `full` alike.
#pragma once

#include <cstdint>

#include "radio/phy/transport_format.h"

namespace v2xgym {

/// What became of a transmission at one receiver. A loss has the first cause that applies.
enum Outcome : int32_t {  // NOLINT(performance-enum-size): a vector lane
    kDelivered,
    kHalfDuplex,  ///< the receiver was sending
    kTooWeak,     ///< below the sensitivity, or at `ideal` out of range
    kNoise,       ///< it would have been lost without any interference
    kCollision,
    kNoLink,  ///< not a receiver: the sender itself, beyond the cut-off, or padding
};

/// One transmission as a run of receivers hears it. Powers are in mW.
struct Hearing {
    int count = 0;
    const float* signal = nullptr;  ///< [subchannel of the transmission][receiver]
    int signalStride = 0;
    const float* total = nullptr;  ///< likewise: all that is on the air, without noise
    int totalStride = 0;
    const uint32_t* packetBits = nullptr;
};

struct Verdicts {
    /// In: kDelivered where decoding is tried; anything else is kept. Out: the result.
    Outcome* outcome;
    float* sinr;         ///< on the first subchannel; 0 where decoding is not tried
    float* signalledMw;  ///< the received power if the control part was decoded, else 0
};

struct Decoder {
    float noiseMw;
    float sensitivityMw;

    /// Control is judged by the SINR of its subchannel. If it is decoded, data is judged by the
    /// exponential effective SINR of all the subchannels.
    void Decode(const TransportFormat& format, const Hearing& hearing, const Verdicts& out) const;
};

}  // namespace v2xgym
