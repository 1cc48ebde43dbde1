#include "radio/sidelink/delivery.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/errors.h"
#include "radio/for_each_where.h"

namespace v2xgym {
namespace {

/// ETSI TS 103 574's threshold for a busy subchannel, -94 dBm.
constexpr float kBusyMw = 3.981e-10F;
/// A bin of the histogram counts each outcome beyond the range, then each within it.
constexpr int kOutcomes = kNoLink + 1;
constexpr int kCellsPerBin = 2 * kOutcomes;

V2XGYM_VECTORISED void FindCells(const DeliveryMetrics& metrics, const Reception& reception,
                                 int32_t* cells) {
    const auto count = static_cast<int>(reception.outcome.size());
    const Outcome* outcomes = reception.outcome.data();
    const float* distances = reception.distance.data();
    const auto binsPerMetre = static_cast<float>(1 / metrics.binWidth);
    const auto range = static_cast<float>(metrics.range);
    const int lastBin = metrics.bins - 1;
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        const int bin = Min(static_cast<int>(distances[i] * binsPerMetre), lastBin);
        cells[i] = (kCellsPerBin * bin) + (kOutcomes * static_cast<int>(distances[i] <= range)) +
                   outcomes[i];
    }
}

V2XGYM_VECTORISED int CountBusy(std::span<const float> energy) {
    int busy = 0;
    for (const float power : energy) {
        busy += power > kBusyMw ? 1 : 0;
    }
    return busy;
}

}  // namespace

double ReadRange(Settings& settings) {
    return settings.Real("range_m", 250, {1, 1e5}, "m",
                         "Neighbours, over which prr is taken, are this near; at phy=ideal it is "
                         "also the radio range");
}

DeliveryMetrics::DeliveryMetrics(Settings& settings, Interface& interface, double range,
                                 double cutoff)
    : range(range),
      binWidth(settings.Real("distance_bin_m", 20, {1, 1e4}, "m", "Bin of prr_by_distance")),
      bins(static_cast<int>(std::ceil(cutoff / binWidth))) {
    if (range > cutoff) {
        throw SettingError(Text("range_m (", range, ") is beyond cutoff_m (", cutoff,
                                "), where nothing is decoded. Raise cutoff_m or lower range_m."));
    }
    std::vector<double> centres(bins);
    for (int bin = 0; double& centre : centres) {
        centre = (bin++ + 0.5) * binWidth;
    }
    const MetricId prr = interface.AddMetric(
        {"prr", "", "Packet reception ratio: receptions over neighbours", Better::kHigher});
    interface.headline = "prr";
    prrByDistance = interface.AddMetric({"prr_by_distance", "",
                                         "Receptions over receivers, in bins of distance",
                                         Better::kHigher, "distance_m", centres});
    interReception = interface.AddMetric(
        {"pir_s", "s", "Mean time between two receptions of a sender by a neighbour",
         Better::kLower});
    busyRatio = interface.AddMetric(
        {"cbr", "", "Channel busy ratio: the share of the pool heard above -94 dBm"});
    shareOf = {
        prr,
        interface.AddMetric(
            {"loss_half_duplex", "", "Share lost as the neighbour was sending", Better::kLower}),
        interface.AddMetric(
            {"loss_sensitivity", "", "Share lost below the sensitivity", Better::kLower}),
        interface.AddMetric(
            {"loss_noise", "", "Share that noise alone would have lost", Better::kLower}),
        interface.AddMetric({"loss_collision", "", "Share lost to interference", Better::kLower})};
}

DeliveryCounter::DeliveryCounter(const DeliveryMetrics& metrics, int vehicles, double slotSeconds,
                                 Tally& tally)
    : m_metrics(metrics),
      m_slotSeconds(slotSeconds),
      m_tally(tally),
      m_histogram(kCellsPerBin * static_cast<size_t>(metrics.bins)),
      m_reach(vehicles),
      m_ratios(vehicles),
      m_contacts(vehicles),
      m_lastHeard(vehicles) {}

V2XGYM_VECTORISED void DeliveryCounter::CountNeighbours(int sender, uint32_t now,
                                                        const Reception& reception) {
    std::vector<Contact>& contacts = m_contacts[sender];
    for (const Contact& contact : contacts) {
        m_lastHeard[contact.receiver] = contact.lastHeard;
    }
    m_fresh.resize(std::max(m_fresh.size(), reception.outcome.size()));
    int neighbours = 0;
    uint32_t reached = 0;
    uint32_t gaps = 0;
    uint64_t gapSlots = 0;
    const auto range = static_cast<float>(m_metrics.range);
    const float* distances = reception.distance.data();
    const Outcome* outcomes = reception.outcome.data();
    const auto isNeighbour = [=](int link) {
        return (static_cast<int>(distances[link] <= range) &
                static_cast<int>(outcomes[link] != kNoLink)) != 0;
    };
    ForEachWhere(static_cast<int>(reception.outcome.size()), isNeighbour, [&](int link) {
        // Arithmetic in place of branches, since delivery is a toss-up.
        const int32_t receiver = reception.receivers[link];
        const uint32_t last = m_lastHeard[receiver];
        const auto delivered = static_cast<uint32_t>(outcomes[link] == kDelivered);
        const uint32_t gap = delivered * (now - last);
        const uint32_t counts = delivered & static_cast<uint32_t>(last != 0);
        reached += delivered;
        gaps += counts;
        gapSlots += uint64_t{counts} * gap;
        m_fresh[neighbours++] = {receiver, last + gap};
    });
    for (const Contact& contact : contacts) {
        m_lastHeard[contact.receiver] = 0;
    }
    contacts.assign(m_fresh.begin(), m_fresh.begin() + neighbours);

    m_tally.Add(m_metrics.interReception, static_cast<double>(gapSlots) * m_slotSeconds, gaps);
    Reach& reach = m_reach[sender];
    reach = {reach.packets + 1, reach.neighbours + neighbours,
             reach.reached + static_cast<int>(reached)};
}

void DeliveryCounter::CountEnergy(const SlotReport& report, std::span<const Transmission> sent,
                                  int subchannels) {
    for (int subchannel = 0; subchannel < subchannels; ++subchannel) {
        const std::span<const float> energy = report.Energy(subchannel);
        m_busy += CountBusy(energy);
        for (const Transmission& transmission : sent) {
            m_busy -= energy[report.places[transmission.sender]] > kBusyMw ? 1 : 0;
            ++m_deaf;
        }
    }
}

void DeliveryCounter::CountPacket(int sender, int64_t slot, const Reception& reception) {
    __builtin_prefetch(m_contacts[sender].data());
    m_cells.resize(reception.outcome.size());
    FindCells(m_metrics, reception, m_cells.data());
    for (const int32_t cell : m_cells) {
        ++m_histogram[cell];
    }
    CountNeighbours(sender, static_cast<uint32_t>(slot + 1), reception);
}

void DeliveryCounter::EndStep(double chances) {
    std::array<double, kNoLink> withinRange{};
    for (int bin = 0; bin < m_metrics.bins; ++bin) {
        const int64_t* beyond = &m_histogram[static_cast<size_t>(kCellsPerBin) * bin];
        const int64_t* within = beyond + kOutcomes;
        int64_t receivers = 0;
        for (int outcome = 0; outcome < kNoLink; ++outcome) {
            receivers += beyond[outcome] + within[outcome];
            withinRange[outcome] += static_cast<double>(within[outcome]);
        }
        m_tally.Add(m_metrics.prrByDistance,
                    static_cast<double>(beyond[kDelivered] + within[kDelivered]),
                    static_cast<double>(receivers), bin);
    }
    const double neighbours = std::reduce(withinRange.begin(), withinRange.end());
    for (int outcome = 0; outcome < kNoLink; ++outcome) {
        m_tally.Add(m_metrics.shareOf[outcome], withinRange[outcome], neighbours);
    }
    m_tally.Add(m_metrics.busyRatio, static_cast<double>(m_busy),
                chances - static_cast<double>(m_deaf));
    std::ranges::transform(m_reach, m_ratios.begin(), [](const Reach& reach) {
        return reach.neighbours > 0 ? static_cast<double>(reach.reached) / reach.neighbours
                                    : std::min(1.0, 1.0 * reach.packets);
    });

    std::ranges::fill(m_histogram, 0);
    std::ranges::fill(m_reach, Reach{});
    m_busy = m_deaf = 0;
}

}  // namespace v2xgym
