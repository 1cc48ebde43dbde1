#include "radio/sidelink/sensing_window.h"

#include <utility>

#include "radio/vector_math.h"

namespace v2xgym {

SensingWindow::SensingWindow(const SpsConfig& config, const Pool& pool, int vehicles)
    : m_config(config),
      m_pool(pool),
      m_nextPeriod(pool.periodSlots + kMaxAttemptSpan + 1, pool.band.subchannels, vehicles),
      m_retransmissions(kMaxAttemptSpan + 1, pool.band.subchannels, vehicles) {}

void SensingWindow::Hear(const Grant& grant, int attempt, const Reception& reception) {
    MoveTo(grant.places[attempt].slot);
    if (!grant.renews && attempt + 1 == grant.count) {
        return;
    }
    Sci& sci = m_unprocessed.emplace_back();
    if (!m_spare.empty()) {
        sci = std::move(m_spare.back());
        m_spare.pop_back();
    }
    sci.grant = grant;
    sci.attempt = attempt;
    sci.receivers.assign(reception.receivers.begin(), reception.receivers.end());
    sci.powerMw.assign(reception.signalledMw.begin(), reception.signalledMw.end());
}

void SensingWindow::MoveTo(int64_t now) {
    m_now = now;
    for (; !m_unprocessed.empty(); m_unprocessed.pop_front()) {
        Sci& sci = m_unprocessed.front();
        if (sci.grant.places[sci.attempt].slot >= now - m_config.tProc0) {
            return;
        }
        for (int index = sci.attempt; index < sci.grant.count; ++index) {
            const Placement place = sci.grant.places[index];
            if (index > sci.attempt) {
                File(sci, m_retransmissions, place);
            }
            if (sci.grant.renews) {
                File(sci, m_nextPeriod, {place.slot + m_pool.periodSlots, place.subchannel});
            }
        }
        m_spare.push_back(std::move(sci));
    }
}

void SensingWindow::Forget(int vehicle) {
    m_nextPeriod.Forget(vehicle);
    m_retransmissions.Forget(vehicle);
    for (Sci& sci : m_unprocessed) {
        for (size_t link = 0; link < sci.receivers.size(); ++link) {
            sci.powerMw[link] = sci.receivers[link] == vehicle ? 0 : sci.powerMw[link];
        }
    }
}

void SensingWindow::File(const Sci& sci, SlotRing& ring, Placement place) const {
    const float perElement = 1 / static_cast<float>(12 * m_pool.band.prbs * sci.grant.width);
    for (int part = 0; part < sci.grant.width; ++part) {
        const std::span<float> rsrp = ring.Write(place.slot, place.subchannel + part);
        for (size_t link = 0; const int32_t receiver : sci.receivers) {
            rsrp[receiver] = Max(rsrp[receiver], perElement * sci.powerMw[link++]);
        }
    }
}

float SensingWindow::Rsrp(int vehicle, Placement place, int width, bool periodic) const {
    const bool remembered = place.slot - m_pool.periodSlots >= m_now - m_config.sensingSlots;
    // Only retransmissions are announced before their own slot, and so more than a period ahead.
    const bool soon = place.slot < m_now + kMaxAttemptSpan;
    float rsrp = 0;
    for (int part = place.subchannel; part < place.subchannel + width; ++part) {
        if (remembered) {
            rsrp = Max(rsrp, m_nextPeriod.Read(place.slot, part, vehicle));
        }
        if (soon) {
            rsrp = Max(rsrp, m_retransmissions.Read(place.slot, part, vehicle));
        }
        if (soon && periodic) {
            rsrp = Max(rsrp, m_nextPeriod.Read(place.slot + m_pool.periodSlots, part, vehicle));
        }
    }
    return rsrp;
}

}  // namespace v2xgym
