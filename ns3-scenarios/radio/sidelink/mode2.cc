#include "radio/sidelink/mode2.h"

#include <algorithm>
#include <array>
#include <utility>

#include "radio/vector_math.h"

namespace v2xgym {
namespace {

/// T_proc,0 by numerology: the slots just before a selection, which it cannot have sensed.
constexpr std::array kSensingLag{1, 1, 2};
constexpr int kT1 = 1;

}  // namespace

Mode2::Mode2(const SpsConfig& config, const Pool& pool, int attempts, bool periodic, int vehicles,
             const EnergySensing* energy, uint64_t seed)
    : m_config(config),
      m_pool(pool),
      m_attempts(attempts),
      m_periodic(periodic),
      m_energy(energy),
      m_random(seed, "sps"),
      m_reserved(pool.periodSlots + kMaxAttemptSpan + 1, pool.band.subchannels, vehicles),
      m_reservations(vehicles) {}

void Mode2::Sense(const Grant& grant, int attempt, const TransportFormat& format,
                  const Reception& reception) {
    const auto elements = static_cast<float>(12 * m_pool.band.prbs * format.width);
    for (int index = attempt; index < grant.count; ++index) {
        const Placement place = grant.places[index];
        if (index > attempt) {
            File(place, grant.width, elements, reception);
        }
        if (grant.renews) {
            File({place.slot + m_pool.periodSlots, place.subchannel}, grant.width, elements,
                 reception);
        }
    }
}

void Mode2::File(Placement place, int width, float elements, const Reception& reception) {
    const float perElement = 1 / elements;
    for (int part = 0; part < width; ++part) {
        const std::span<float> rsrp = m_reserved.Write(place.slot, place.subchannel + part);
        for (size_t link = 0; const int32_t receiver : reception.receivers) {
            rsrp[receiver] = Max(rsrp[receiver], perElement * reception.signalledMw[link++]);
        }
    }
}

Grant Mode2::Schedule(int vehicle, int width, int64_t now) {
    auto& [grant, counter] = m_reservations[vehicle];
    // A vehicle that has been away has lost its reservation.
    if (counter > 0 && grant.places[0].slot + m_pool.periodSlots >= now) {
        for (Placement& place : grant.places) {
            place.slot += m_pool.periodSlots;
        }
    } else {
        grant = Select(vehicle, m_periodic ? m_pool.widest : width, now);
        counter = m_periodic ? m_config.DrawCounter(m_random) : 1;
    }
    if (--counter == 0 && m_periodic && m_random.Chance(m_config.keepProbability)) {
        counter = m_config.DrawCounter(m_random);
    }
    grant.renews = counter > 0;
    return grant;
}

Grant Mode2::Select(int vehicle, int width, int64_t now) {
    Candidates(vehicle, width, now);
    Grant grant{.width = width};
    while (grant.count < m_attempts && !m_candidates.empty()) {
        grant.Add(m_random.Pick(m_candidates).place);
        std::erase_if(m_candidates,
                      [&](const Candidate& c) { return !grant.Admits(c.place.slot); });
    }
    return grant;
}

std::span<const Candidate> Mode2::Candidates(int vehicle, int width, int64_t now) {
    // Sensing has just ended, so the specification's slot n is T_proc,0 from now.
    const int64_t end = now + m_pool.periodSlots;
    ListWindow(width, now + kSensingLag[m_pool.band.numerology] + kT1, end);
    if (m_candidates.empty()) {
        ListWindow(width, now, end);  // a pool so small that it lies inside the processing time
    }
    const size_t needed = m_config.Needed(m_candidates.size());
    if (m_periodic) {
        DropUnheard(m_reservations[vehicle].last, needed);
    }
    for (Candidate& candidate : m_candidates) {
        candidate.powerMw = Rsrp(vehicle, candidate.place, width);
    }
    KeepQuiet(m_candidates, m_config.thresholdMw, needed);
    if (m_energy != nullptr) {
        KeepLeastEnergy(vehicle, width, now, needed);
    }
    return m_candidates;
}

void Mode2::ListWindow(int width, int64_t first, int64_t end) {
    m_candidates.clear();
    for (int64_t slot = first; slot < end; ++slot) {
        const int inSlot = std::min(m_pool.band.subchannels - width + 1,
                                    m_pool.resources - m_pool.ResourceAt({slot, 0}));
        for (int subchannel = 0; subchannel < inSlot; ++subchannel) {
            m_candidates.push_back({{slot, subchannel}, 0});
        }
    }
}

void Mode2::DropUnheard(const Grant& own, size_t needed) {
    const auto unheard = [&](const Candidate& candidate) {
        const int64_t before = candidate.place.slot - m_pool.periodSlots;
        return std::ranges::find(own.Places(), before, &Placement::slot) != own.Places().end();
    };
    if (m_candidates.size() - std::ranges::count_if(m_candidates, unheard) >= needed) {
        std::erase_if(m_candidates, unheard);
    }
}

float Mode2::Rsrp(int vehicle, Placement place, int width) const {
    float rsrp = 0;
    for (int part = place.subchannel; part < place.subchannel + width; ++part) {
        rsrp = Max(rsrp, m_reserved.Read(place.slot, part, vehicle));
        // Only a packet's repeats can be reserved further ahead than one period.
        if (m_periodic && m_attempts > 1) {
            rsrp = Max(rsrp, m_reserved.Read(place.slot + m_pool.periodSlots, part, vehicle));
        }
    }
    return rsrp;
}

void Mode2::KeepLeastEnergy(int vehicle, int width, int64_t now, size_t needed) {
    for (Candidate& candidate : m_candidates) {
        candidate.powerMw = m_energy->Mean(vehicle, candidate.place, width, now);
    }
    // Equally quiet places are equally likely to stay.
    std::ranges::sort(m_candidates, {}, [salt = m_random.Bits()](const Candidate& candidate) {
        const auto [slot, subchannel] = candidate.place;
        return std::pair(candidate.powerMw, Mix64(salt + (slot * kMaxSubchannels) + subchannel));
    });
    m_candidates.resize(needed);
}

}  // namespace v2xgym
