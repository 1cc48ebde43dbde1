#include "radio/phy/transport_format.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "radio/phy/nr_coding.h"
#include "radio/vector_math.h"

namespace v2xgym {
namespace {

// There is no published curve for the polar-coded control channel. Its 55 or so bits in 180 QPSK
// symbols have the size and rate of this LDPC block, whose curve stands in.
constexpr int kControlMcs = 1;
constexpr CodeBlocks kControlBlock{2, 1, 56};

int CapacityBits(const Band& band, int width, int mcs) {
    return TransportBlockBits(McsAt(mcs), SidelinkResourceElements(width * band.prbs, mcs));
}

/// The general term of TS 38.101-1's in-band emission mask, less the margins of 3 and 6 dB that
/// 3GPP's sidelink evaluations assume.
std::vector<float> Leakage(const Band& band, int width, int bitsPerSymbol) {
    std::vector<float> leakage(band.subchannels - 1);
    if (!band.inBandEmission) {
        return leakage;
    }
    constexpr std::array kErrorVectorMagnitude{0.175, 0.125, 0.08};  // QPSK, 16QAM, 64QAM
    const double used = width * band.prbs;
    const double edgeDb = (2 * ToDb(kErrorVectorMagnitude[(bitsPerSymbol / 2) - 1])) - 3 - 3;
    const double floorDb = -25 - ToDb(band.subchannels * band.prbs / used) - 6;
    for (int prb = 0; prb < (band.subchannels - 1) * band.prbs; ++prb) {
        const double relativeDb = std::max(floorDb, edgeDb - (5 * prb / used));
        leakage[prb / band.prbs] += static_cast<float>(FromDb(relativeDb) / used);
    }
    return leakage;
}

}  // namespace

int SidelinkResourceElements(int prbs, int mcs) {
    constexpr int kPerPrb = (12 * 12) - 12;  // 14 symbols less gain control, guard and 2 of DM-RS
    constexpr int kFirstStageControl = 2 * 10 * 12;  // 2 symbols of 10 blocks
    constexpr double kSecondStageBits = 35 + 24;     // SCI format 2-A and its CRC, in QPSK
    constexpr double kSecondStageOffset = 2;
    const double secondStage =
        std::ceil(kSecondStageBits * kSecondStageOffset / (2 * McsAt(mcs).Rate()));
    return (kPerPrb * prbs) - kFirstStageControl - static_cast<int>(secondStage);
}

TransportFormat TransportFormat::Nr(const Band& band, int maxWidth, int mcs, int bytes) {
    int width = 1;
    while (CapacityBits(band, width, mcs) < 8 * bytes) {
        if (width < maxWidth) {
            ++width;
        } else if (++mcs > kMaxMcs) {
            throw SettingError(Text("A packet of ", bytes,
                                    " bytes does not fit a slot, which holds ",
                                    CapacityBits(band, width, kMaxMcs) / 8,
                                    " at most. Use smaller packets or more bandwidth."));
        }
    }
    const Mcs& coding = McsAt(mcs);
    const CodeBlocks blocks = Segment(coding, CapacityBits(band, width, mcs));
    return {.bytes = bytes,
            .mcs = mcs,
            .width = width,
            .beta = static_cast<float>(coding.beta),
            .controlSinr = Invert(SuccessCurve(McsAt(kControlMcs), kControlBlock), FromDb),
            .dataSinr = Invert(SuccessCurve(coding, blocks), FromDb),
            .leakage = Leakage(band, width, coding.bitsPerSymbol)};
}

TransportFormat TransportFormat::LteMode4(const Band& band) {
    // Block error rates against SINR in dB: QPSK at rate 0.7 and at rate 0.5.
    const std::vector<CdfPoint> narrow{{0, 1},      {2, 0.9},    {4, 0.7},    {6, 0.4},
                                       {8, 0.13},   {10, 0.045}, {12, 0.017}, {14, 0.007},
                                       {16, 0.001}, {18, 0.001}, {20, 0.001}};
    const std::vector<CdfPoint> wide{{-2, 1},     {0, 0.9},    {2, 0.7},    {4, 0.3},
                                     {6, 0.09},   {8, 0.02},   {10, 0.002}, {12, 0.001},
                                     {14, 0.001}, {16, 0.001}, {18, 0.001}, {20, 0.001}};
    std::vector<CdfPoint> success = band.subchannels == 4 ? narrow : wide;
    for (CdfPoint& point : success) {
        point.probability = 1 - point.probability;
    }

    return {.bytes = kLteMode4Bytes,
            .dataSinr = Invert(success, FromDb),
            .leakage = Leakage(band, 1, 2)};
}

}  // namespace v2xgym
