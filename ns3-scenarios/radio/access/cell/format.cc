#include "radio/access/cell/format.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include <ns3/lte-amc.h>

#include "radio/phy/nr_coding.h"
#include "radio/vector_math.h"

namespace v2xgym {
namespace {

constexpr int kSubcarriers = 12;
// Of 14 symbols, one carries reference signals, and in the downlink one more carries control. A
// special slot has ten downlink symbols, two of guard, and two for sounding and feedback.
constexpr int kUplinkSymbols = 13;
constexpr int kDownlinkSymbols = 12;
constexpr int kSpecialSymbols = 8;
constexpr double kTargetSuccess = 0.9;

template <typename Bits>
BlockSizes Tabulated(int levels, int prbs, Bits bits) {
    BlockSizes sizes{std::vector(levels, std::vector<int>(prbs + 1))};
    for (int level = 0; level < levels; ++level) {
        for (int count = 1; count <= prbs; ++count) {
            sizes.bytes[level][count] = bits(level, count) / 8;
        }
    }
    return sizes;
}

BlockSizes NrSizes(int symbols, int prbs) {
    return Tabulated(kMaxMcs + 1, prbs, [symbols](int mcs, int count) {
        return TransportBlockBits(McsAt(mcs), kSubcarriers * symbols * count);
    });
}

std::vector<CdfPoint> NrCurve(int mcs, int bytes) {
    return SuccessCurve(McsAt(mcs), Segment(McsAt(mcs), 8 * bytes));
}

/// The SNR at which a block over the whole band meets the target, for each MCS.
std::vector<double> NrThresholds(const BlockSizes& sizes) {
    std::vector<double> least(kMaxMcs + 1);
    for (int mcs = kMaxMcs; mcs >= 0; --mcs) {
        const std::vector<CdfPoint> curve = NrCurve(mcs, sizes.bytes[mcs].back());
        const auto met = std::ranges::find_if(
            curve, [](const CdfPoint& point) { return point.probability >= kTargetSuccess; });
        least[mcs] = (met == curve.end() ? curve.back() : *met).x;
        if (mcs < kMaxMcs) {
            least[mcs] = std::min(least[mcs], least[mcs + 1]);
        }
    }
    return least;
}

/// For each slot of the pattern, the place of its letter in `letters`, or -1.
std::vector<int> Places(const std::string& pattern, const std::string& letters) {
    std::vector<int> places;
    for (const char letter : pattern) {
        places.push_back(static_cast<int>(letters.find(letter)));
    }
    return places;
}

}  // namespace

int CellFormat::LevelFor(double snrDb) const {
    return static_cast<int>(std::ranges::upper_bound(leastSnrDb, snrDb) - leastSnrDb.begin()) - 1;
}

double CellFormat::SuccessChance(const BlockSizes& sizes, int level, int blockPrbs,
                                 double sinrDb) const {
    if (!isNr) {
        return 1;
    }
    sizes.success.resize(sizes.bytes.size());
    sizes.success[level].resize(prbs + 1);
    std::vector<CdfPoint>& curve = sizes.success[level][blockPrbs];
    if (curve.empty()) {
        curve = NrCurve(level, sizes.bytes[level][blockPrbs]);
    }
    return sinrDb >= curve.back().x ? 1 : Interpolate(curve, sinrDb);
}

double CellFormat::LoneRate(Direction direction, double snrDb) const {
    const Link& link = links[direction];
    const int level = LevelFor(snrDb);
    double bytes = 0;
    for (const int kind : link.pattern) {
        bytes += kind >= 0 && level != kNoLevel ? link.sizes[kind].bytes[level].back() : 0;
    }
    constexpr double kPayloadShare =
        double{kMaxPayloadBytes} / (kMaxPayloadBytes + kUdpIpBytes + kHeaderBytes);
    return 8e9 * bytes * kPayloadShare / static_cast<double>(slotNs * link.pattern.size());
}

CellFormat ReadNrFormat(Settings& settings) {
    constexpr std::array kPrbs{24, 51, 106, 133, 273};  // TS 38.101-1 table 5.3.2-1, at 30 kHz
    const int prbs = kPrbs.at(settings.Choice("nr_mhz", 1, {"10", "20", "40", "50", "100"},
                                              "Bandwidth of an NR carrier, in MHz"));
    const std::vector<std::string> patterns{"dddsu", "ddsuu", "dsuuu", "dddddddsuu"};
    const std::string& pattern = patterns[settings.Choice(
        "tdd_pattern", 0, patterns, "NR's downlink, special and uplink slots, 0.5 ms each")];
    using enum CellFormat::Grant;
    const CellFormat::Link up{
        Places(pattern, "u"), {NrSizes(kUplinkSymbols, prbs)}, kItsNeed, 6, 2};
    const CellFormat::Link down{Places(pattern, "ds"),
                                {NrSizes(kDownlinkSymbols, prbs), NrSizes(kSpecialSymbols, prbs)},
                                kItsNeed,
                                1,
                                2};
    return {500'000, prbs, 360e3, NrThresholds(down.sizes[0]), {up, down}, 20'000'000, true};
}

CellFormat ReadLteFormat(Settings& settings) {
    const int width =
        settings.Choice("lte_mhz", 1, {"5", "10", "15", "20"}, "LTE's bandwidth each way, in MHz");
    const int prbs = 25 * (width + 1);
    const int groupSize = std::min(width + 2, 4);  // the downlink is granted in whole groups
    constexpr int kCqis = 15;
    const auto amc = ns3::CreateObject<ns3::LteAmc>();

    // The least spectral efficiency of each CQI, as an SNR by the gap of Piro and others.
    const double gap = -std::log(5 * 0.00005) / 1.5;
    std::vector<double> leastSnrDb;
    for (int hundredths = 0; leastSnrDb.size() < kCqis; ++hundredths) {
        if (std::cmp_greater(amc->GetCqiFromSpectralEfficiency((hundredths + 0.5) / 100),
                             leastSnrDb.size())) {
            leastSnrDb.push_back(ToDb(gap * (std::exp2(hundredths / 100.0) - 1)));
        }
    }
    const BlockSizes upSizes = Tabulated(kCqis, prbs, [&amc](int level, int count) {
        return amc->GetUlTbSizeFromMcs(amc->GetMcsFromCqi(level + 1), count);
    });
    const BlockSizes downSizes = Tabulated(kCqis, prbs, [&amc, groupSize](int level, int count) {
        const int granted = count - (count % groupSize);
        return granted > 0 ? amc->GetDlTbSizeFromMcs(amc->GetMcsFromCqi(level + 1), granted) : 0;
    });
    using enum CellFormat::Grant;
    const CellFormat::Link up{{0}, {upSizes}, kEqualShare, 7, 5};
    const CellFormat::Link down{{0}, {downSizes}, kWholeBand, 0, 3};
    return {1'000'000, prbs, 180e3, leastSnrDb, {up, down}, 60'000'000, false};
}

}  // namespace v2xgym
