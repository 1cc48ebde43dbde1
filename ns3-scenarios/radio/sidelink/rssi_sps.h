#pragma once

#include <vector>

#include "radio/sidelink/chosen_resource.h"
#include "radio/sidelink/energy_sensing.h"
#include "radio/sidelink/sps.h"

namespace v2xgym {

/// The sidelink study's SPS: when its counter ends, a vehicle keeps its resource or moves to one of
/// the others on which it has heard little power.
class RssiSps : public Scheduler {
  public:
    RssiSps(const SpsConfig& config, const Pool& pool, const EnergySensing& energy,
            ChosenResource& chosen, uint64_t seed);

    Grant Schedule(int vehicle, int width, int64_t now) override;

    void Forget(int vehicle) { m_counters[vehicle] = m_config.DrawCounter(m_random); }

  private:
    void Reselect(int vehicle, int64_t now);

    const SpsConfig& m_config;
    const Pool& m_pool;
    const EnergySensing& m_energy;
    ChosenResource& m_chosen;
    Random m_random;
    std::vector<int> m_counters;
    std::vector<Candidate> m_candidates;
};

}  // namespace v2xgym
