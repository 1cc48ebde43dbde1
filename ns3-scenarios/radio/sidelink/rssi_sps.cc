#include "radio/sidelink/rssi_sps.h"

#include <algorithm>
#include <cmath>

namespace v2xgym {

RssiSps::RssiSps(const SpsConfig& config, const Pool& pool, const EnergySensing& energy,
                 ChosenResource& chosen, uint64_t seed)
    : m_config(config),
      m_pool(pool),
      m_energy(energy),
      m_chosen(chosen),
      m_random(seed, "sps"),
      m_counters(chosen.Resources().size()) {
    for (int& counter : m_counters) {
        counter = config.DrawCounter(m_random);
    }
}

Grant RssiSps::Schedule(int vehicle, int width, int64_t now) {
    if (m_counters[vehicle] == 0) {
        m_counters[vehicle] = m_config.DrawCounter(m_random);
        if (!m_random.Chance(m_config.keepProbability)) {
            Reselect(vehicle, now);
        }
    }
    --m_counters[vehicle];
    return m_chosen.Schedule(vehicle, width, now);
}

void RssiSps::Reselect(int vehicle, int64_t now) {
    m_candidates.clear();
    for (int resource = 0; resource < m_pool.resources; ++resource) {
        const Placement place = m_pool.Next(resource, now);
        const float power = m_energy.Mean(vehicle, place, m_pool.narrowest, now);
        if (resource != m_chosen.Resources()[vehicle] && std::isfinite(power)) {
            m_candidates.push_back({place, power});
        }
    }
    if (!m_candidates.empty()) {
        KeepQuiet(m_candidates, m_config.thresholdMw,
                  std::min(m_candidates.size(), m_config.Needed(m_pool.resources)));
        m_chosen.Choose(vehicle, m_pool.ResourceAt(m_random.Pick(m_candidates).place));
    }
}

}  // namespace v2xgym
