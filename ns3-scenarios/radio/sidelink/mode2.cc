#include "radio/sidelink/mode2.h"

#include <algorithm>
#include <utility>

namespace v2xgym {

Mode2::Mode2(const SpsConfig& config, const Pool& pool, int attempts, bool periodic, int vehicles,
             const EnergySensing* energy, uint64_t seed)
    : m_config(config),
      m_pool(pool),
      m_attempts(attempts),
      m_periodic(periodic),
      m_energy(energy),
      m_random(seed, "sps"),
      m_sensing(config, pool, vehicles),
      m_reservations(vehicles) {}

Grant Mode2::Schedule(int vehicle, int width, int64_t now) {
    auto& [grant, previous, counter, deadline] = m_reservations[vehicle];
    previous = grant;
    deadline = now + m_pool.periodSlots - 1;
    // A vehicle that has been away has lost its reservation.
    if (counter > 0 && grant.places[0].slot + m_pool.periodSlots >= now) {
        for (Placement& place : grant.places) {
            place.slot += m_pool.periodSlots;
        }
        grant.reevaluation.reset();
    } else {
        // A reservation has one width, which must hold the largest packet (TS 38.214 8.1.5).
        grant = {.width = m_periodic ? m_pool.widest : width};
        Candidates(vehicle, grant.width, now, deadline);
        Complete(grant, vehicle, now);
        counter = m_periodic ? m_config.DrawCounter(m_random) : 1;
    }
    if (--counter == 0 && m_periodic && m_random.Chance(m_config.keepProbability)) {
        counter = m_config.DrawCounter(m_random);
    }
    // The last packet announces a reservation period of 0 (TS 38.321 5.22.1.1).
    grant.renews = counter > 0 || (m_periodic && !m_config.releases);
    return grant;
}

Grant Mode2::Reevaluate(int vehicle, int64_t now) {
    Reservation& reservation = m_reservations[vehicle];
    Grant checked{.width = reservation.latest.width, .renews = reservation.latest.renews};
    const auto candidates = Candidates(vehicle, checked.width, now, reservation.deadline);
    for (const Placement place : reservation.latest.Places()) {
        if (std::ranges::find(candidates, place, &Candidate::place) != candidates.end()) {
            checked.Add(place);
        }
    }
    Complete(checked, vehicle, now);
    return reservation.latest = checked;
}

void Mode2::Complete(Grant& grant, int vehicle, int64_t now) {
    if (m_energy != nullptr) {
        KeepLeastEnergy(vehicle, grant.width, now);
    }
    while (grant.count < m_attempts) {
        std::erase_if(m_candidates,
                      [&](const Candidate& c) { return !grant.Admits(c.place.slot); });
        if (m_candidates.empty()) {
            break;
        }
        grant.Add(m_random.Pick(m_candidates).place);
    }
    if (const int64_t slot = grant.places[0].slot - m_config.tProc1;
        m_config.reevaluates && slot > now) {
        grant.reevaluation = slot;
    }
}

std::span<const Candidate> Mode2::Candidates(int vehicle, int width, int64_t now,
                                             int64_t deadline) {
    m_sensing.MoveTo(now);
    ListWindow(width, now + m_config.t1, std::min(now + m_config.t2, deadline));
    if (m_candidates.empty()) {
        ListWindow(width, now, deadline);  // a pool so small that it lies outside the window
    }
    m_needed = m_config.Needed(m_candidates.size());
    if (m_periodic) {
        DropUnheard(m_reservations[vehicle].previous, m_needed);
    }
    m_sensing.MeasureRsrp(vehicle, m_candidates, width, m_periodic);
    KeepQuiet(m_candidates, m_config.thresholdMw, m_needed);
    return m_candidates;
}

void Mode2::ListWindow(int width, int64_t first, int64_t last) {
    m_candidates.clear();
    for (int64_t slot = first; slot <= last; ++slot) {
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
        return std::ranges::find(own.Places(), before, &Placement::slot) != own.Places().end() &&
               m_sensing.Contains(before);
    };
    if (m_candidates.size() - std::ranges::count_if(m_candidates, unheard) >= needed) {
        std::erase_if(m_candidates, unheard);
    }
}

void Mode2::KeepLeastEnergy(int vehicle, int width, int64_t now) {
    for (Candidate& candidate : m_candidates) {
        candidate.powerMw = m_energy->Mean(vehicle, candidate.place, width, now);
    }
    // Equally quiet places are equally likely to stay.
    std::ranges::sort(m_candidates, {}, [salt = m_random.Bits()](const Candidate& candidate) {
        const auto [slot, subchannel] = candidate.place;
        return std::pair(candidate.powerMw, Mix64(salt + (slot * kMaxSubchannels) + subchannel));
    });
    m_candidates.resize(m_needed);
}

}  // namespace v2xgym
