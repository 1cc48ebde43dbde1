#include "radio/sidelink/delivery.h"

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "radio/vector_math.h"

namespace v2xgym {
namespace {

/// ETSI TS 103 574's threshold for a busy subchannel, -94 dBm.
constexpr float kBusyMw = 3.981e-10F;
constexpr double kNever = -1;
/// Neighbouring links fall in one bin. Counting them in turn in several copies of the histogram
/// lets the additions overlap.
constexpr int kCopies = 4;

using Outcomes = std::array<int, kNoLink>;

/// Finds each link's cell of the histogram, and counts the outcomes within range.
V2XGYM_VECTORISED Outcomes Classify(const DeliveryMetrics& metrics, const Reception& reception,
                                    int32_t* cells) {
    const auto count = static_cast<int>(reception.outcome.size());
    const Outcome* outcomes = reception.outcome.data();
    const float* distances = reception.distance.data();
    const auto binsPerMetre = static_cast<float>(1 / metrics.binWidth);
    const auto range = static_cast<float>(metrics.range);
    const int bins = metrics.bins;
    int delivered = 0;
    int halfDuplex = 0;
    int tooWeak = 0;
    int noise = 0;
    int collision = 0;
#pragma omp simd reduction(+ : delivered, halfDuplex, tooWeak, noise, collision)
    for (int i = 0; i < count; ++i) {
        const Outcome outcome = outcomes[i];
        const int bin = Min(static_cast<int>(distances[i] * binsPerMetre), bins - 1);
        const int cell = (2 * bin) + (outcome == kDelivered ? 1 : 0);
        cells[i] = (kCopies * (outcome == kNoLink ? 2 * bins : cell)) + (i & (kCopies - 1));
        const Outcome near = distances[i] <= range ? outcome : kNoLink;
        delivered += near == kDelivered ? 1 : 0;
        halfDuplex += near == kHalfDuplex ? 1 : 0;
        tooWeak += near == kTooWeak ? 1 : 0;
        noise += near == kNoise ? 1 : 0;
        collision += near == kCollision ? 1 : 0;
    }
    return {delivered, halfDuplex, tooWeak, noise, collision};
}

V2XGYM_VECTORISED int CountBusy(std::span<const float> energy) {
    int busy = 0;
    for (const float power : energy) {
        busy += power > kBusyMw ? 1 : 0;
    }
    return busy;
}

}  // namespace

DeliveryMetrics::DeliveryMetrics(Settings& settings, Interface& interface, double cutoff)
    : range(settings.Real("range_m", 250, {1, 1e5}, "m",
                          "Neighbours, over which prr is taken, are this near; at phy=ideal it is "
                          "also the radio range")),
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
    prr = interface.AddMetric({"prr", "", "Packet reception ratio: receptions over neighbours"});
    prrByDistance = interface.AddMetric({"prr_by_distance", "",
                                         "Receptions over receivers, in bins of distance",
                                         "distance_m", centres});
    interReception = interface.AddMetric(
        {"pir_s", "s", "Mean time between two receptions of a sender by a neighbour"});
    busyRatio = interface.AddMetric(
        {"cbr", "", "Channel busy ratio: the share of the pool heard above -94 dBm"});
    lossByOutcome = {
        MetricId{},
        interface.AddMetric({"loss_half_duplex", "", "Share lost as the neighbour was sending"}),
        interface.AddMetric({"loss_sensitivity", "", "Share lost below the sensitivity"}),
        interface.AddMetric({"loss_noise", "", "Share that noise alone would have lost"}),
        interface.AddMetric({"loss_collision", "", "Share lost to interference"})};
}

DeliveryCounter::DeliveryCounter(const DeliveryMetrics& metrics, int vehicles, Tally& tally)
    : m_metrics(metrics),
      m_tally(tally),
      m_byDistance(kCopies * ((2 * static_cast<size_t>(metrics.bins)) + 1)),
      m_reach(vehicles),
      m_ratios(vehicles),
      m_contacts(vehicles),
      m_lastSeconds(vehicles, kNever) {}

void DeliveryCounter::CountPacket(int sender, double seconds, const Reception& reception) {
    m_cells.resize(reception.outcome.size());
    const Outcomes outcomes = Classify(m_metrics, reception, m_cells.data());
    for (const int32_t cell : m_cells) {
        ++m_byDistance[cell];
    }
    Reach& reach = m_reach[sender];
    ++reach.packets;
    reach.reached += outcomes[kDelivered];
    for (size_t outcome = 0; outcome < outcomes.size(); ++outcome) {
        m_outcomes[outcome] += outcomes[outcome];
        reach.neighbours += outcomes[outcome];
    }
    CountGaps(sender, seconds, reception);
}

void DeliveryCounter::CountGaps(int sender, double seconds, const Reception& reception) {
    std::vector<Contact>& contacts = m_contacts[sender];
    for (const Contact& contact : contacts) {
        m_lastSeconds[contact.receiver] = contact.lastSeconds;
    }
    m_fresh.resize(std::max(m_fresh.size(), reception.outcome.size()));
    size_t neighbours = 0;
    double gaps = 0;
    int count = 0;
    const auto range = static_cast<float>(m_metrics.range);
    for (size_t link = 0; link < reception.outcome.size(); ++link) {
        if (reception.distance[link] > range || reception.outcome[link] == kNoLink) {
            continue;
        }
        // Arithmetic in place of branches, since delivery is a toss-up.
        const int32_t receiver = reception.receivers[link];
        const double last = m_lastSeconds[receiver];
        const int delivered = static_cast<int>(reception.outcome[link] == kDelivered);
        const int closesGap = delivered & static_cast<int>(last >= 0);
        gaps += closesGap * (seconds - last);
        count += closesGap;
        m_fresh[neighbours++] = {receiver, Max(last, (delivered * seconds) + (delivered - 1))};
    }
    m_tally.Add(m_metrics.interReception, gaps, count);
    for (const Contact& contact : contacts) {
        m_lastSeconds[contact.receiver] = kNever;
    }
    contacts.assign(m_fresh.begin(), m_fresh.begin() + static_cast<ptrdiff_t>(neighbours));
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

void DeliveryCounter::EndStep(double chances) {
    int64_t neighbours = 0;
    for (const int64_t count : m_outcomes) {
        neighbours += count;
    }
    for (size_t outcome = 0; outcome < m_outcomes.size(); ++outcome) {
        m_tally.Add(outcome == kDelivered ? m_metrics.prr : m_metrics.lossByOutcome[outcome],
                    static_cast<double>(m_outcomes[outcome]), static_cast<double>(neighbours));
    }
    auto cell = m_byDistance.begin();
    for (int bin = 0; bin < m_metrics.bins; ++bin) {
        std::array<int64_t, 2> counts{};
        for (int64_t& count : counts) {
            for (int copy = 0; copy < kCopies; ++copy) {
                count += *cell++;
            }
        }
        m_tally.Add(m_metrics.prrByDistance, static_cast<double>(counts[1]),
                    static_cast<double>(counts[0] + counts[1]), bin);
    }
    m_tally.Add(m_metrics.busyRatio, static_cast<double>(m_busy),
                chances - static_cast<double>(m_deaf));
    std::ranges::transform(m_reach, m_ratios.begin(), [](const Reach& reach) {
        return reach.neighbours > 0 ? static_cast<double>(reach.reached) / reach.neighbours
                                    : std::min(1.0, 1.0 * reach.packets);
    });

    std::ranges::fill(m_byDistance, 0);
    std::ranges::fill(m_reach, Reach{});
    m_outcomes = {};
    m_busy = m_deaf = 0;
}

}  // namespace v2xgym
