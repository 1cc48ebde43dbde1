#include "radio/medium/ideal_medium.h"

namespace v2xgym {
namespace {

V2XGYM_VECTORISED void Propagate(int count, float sentMw, const float* distance, float* power) {
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        power[i] = Attenuated(sentMw, 47.9F + (27.5F * Log10(Max(distance[i], kLeastDistance))));
    }
}

}  // namespace

void IdealMedium::Resolve(const Slot& slot) {
    m_contests.assign(static_cast<size_t>(m_config.band.subchannels) * EnergyStride(), {});
    for (const Fan& fan : slot.fans) {
        Enter(fan);
    }
    for (const Fan& fan : slot.fans) {
        Judge(fan);
    }
}

void IdealMedium::Enter(const Fan& fan) {
    const Transmission& sent = *fan.transmission;
    const int width = sent.format->width;
    Propagate(fan.count, sent.powerMw, m_links.distance.data() + fan.link,
              m_links.signalledMw.data() + fan.link);
    for (int i = 0; i < fan.count; ++i) {
        if (m_links.outcome[fan.link + i] == kNoLink) {
            continue;
        }
        const float distance = m_links.distance[fan.link + i];
        const float power = m_links.signalledMw[fan.link + i];
        for (int part = sent.firstSubchannel; part < sent.firstSubchannel + width; ++part) {
            *Energy(part, fan.place + i) += power / static_cast<float>(width);
            Contest& contest = ContestAt(part, fan.place + i);
            if (contest.senders++ == 0 || distance < contest.distance) {
                contest.nearest = sent.sender;
                contest.distance = distance;
            }
        }
    }
}

void IdealMedium::Judge(const Fan& fan) {
    const Transmission& sent = *fan.transmission;
    const bool byDistance = m_config.idealRule == IdealRule::kNearest;
    for (int i = 0; i < fan.count; ++i) {
        Outcome& outcome = m_links.outcome[fan.link + i];
        if (outcome == kDelivered && byDistance &&
            m_links.distance[fan.link + i] > m_config.idealRange) {
            outcome = kTooWeak;
        }
        for (int part = 0; outcome == kDelivered && part < sent.format->width; ++part) {
            const Contest& contest = ContestAt(sent.firstSubchannel + part, fan.place + i);
            if (byDistance ? contest.nearest != sent.sender : contest.senders > 1) {
                outcome = kCollision;
            }
        }
        m_links.sinr[fan.link + i] = 0;
        if (outcome != kDelivered) {
            m_links.signalledMw[fan.link + i] = 0;
        }
    }
}

}  // namespace v2xgym
