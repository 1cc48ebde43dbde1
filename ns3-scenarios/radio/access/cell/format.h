// What an LTE or NR carrier can carry: its slots, its rates and its delays.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/settings.h"
#include "radio/access/message.h"
#include "radio/quantiles.h"

namespace v2xgym {

/// Transport blocks of one number of symbols, by level of modulation and by resource blocks.
struct BlockSizes {
    std::vector<std::vector<int>> bytes;
    /// The chance of decoding against SINR in dB; filled in when first needed.
    mutable std::vector<std::vector<std::vector<CdfPoint>>> success{};
};

struct CellFormat {
    /// What a user gets in its turn.
    enum class Grant : uint8_t { kItsNeed, kWholeBand, kEqualShare };

    struct Link {
        /// For each slot of the repeating pattern, an index into `sizes`; -1 if it is not for data.
        std::vector<int> pattern;
        std::vector<BlockSizes> sizes;
        Grant grant;
        int requestSlots;   ///< from a packet's arrival until its grant can come
        int deliverySlots;  ///< from the filling of a block until it is decoded
    };

    static constexpr int kNoLevel = -1;
    /// PDCP, RLC and MAC headers on each IP packet.
    static constexpr int kHeaderBytes = 5;

    [[nodiscard]] double BandwidthHz() const { return prbs * prbHz; }
    /// Link adaptation: the highest level that this SNR supports, or kNoLevel.
    [[nodiscard]] int LevelFor(double snrDb) const;
    [[nodiscard]] double SuccessChance(const BlockSizes& sizes, int level, int blockPrbs,
                                       double sinrDb) const;
    /// In bits of payload per second, if no block fails.
    [[nodiscard]] double LoneRate(Direction direction, double snrDb) const;

    int64_t slotNs;
    int prbs;
    double prbHz;
    std::vector<double> leastSnrDb;  ///< of each level, rising
    std::array<Link, 2> links;
    int64_t joinNs;
    /// NR's levels are its MCS, and its blocks fail. LTE's are CQIs, chosen so that none does, and
    /// its users stay connected after they leave.
    bool isNr;
};

CellFormat ReadNrFormat(Settings& settings);
/// It follows ns-3's LTE: its rate tables, its proportional-fair scheduler and its timing.
CellFormat ReadLteFormat(Settings& settings);

}  // namespace v2xgym
