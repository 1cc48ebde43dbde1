#pragma once

#include <span>
#include <vector>

#include "radio/medium/medium.h"
#include "radio/sidelink/energy_sensing.h"
#include "radio/sidelink/scheduler.h"
#include "radio/sidelink/slot_ring.h"
#include "radio/sidelink/sps.h"

namespace v2xgym {

/// NR Mode 2: sensing-based selection (TS 38.214 8.1.4). Periodic traffic keeps its resources for a
/// counter's worth of packets; aperiodic traffic selects for each packet.
///
/// All vehicles have one period, so a control message matters only until the slots that it reserves
/// have passed. It is therefore filed under those slots, and no longer sensing window is kept.
class Mode2 : public Scheduler {
  public:
    /// With `energy`, the choice is narrowed to the quietest candidates, as in LTE Mode 4.
    Mode2(const SpsConfig& config, const Pool& pool, int attempts, bool periodic, int vehicles,
          const EnergySensing* energy, uint64_t seed);

    /// Files the reservations of a grant's attempt with those who decoded its control message.
    void Sense(const Grant& grant, int attempt, const TransportFormat& format,
               const Reception& reception);

    Grant Schedule(int vehicle, int width, int64_t now) override;

    /// Steps 1 to 7: the set that is reported to the MAC.
    std::span<const Candidate> Candidates(int vehicle, int width, int64_t now);

  private:
    struct Reservation {
        Grant last;
        int counter = 0;
    };

    void File(Placement place, int width, float elements, const Reception& reception);
    void ListWindow(int width, int64_t first, int64_t end);
    void DropUnheard(const Grant& own, size_t needed);
    [[nodiscard]] float Rsrp(int vehicle, Placement place, int width) const;
    void KeepLeastEnergy(int vehicle, int width, int64_t now, size_t needed);
    Grant Select(int vehicle, int width, int64_t now);

    const SpsConfig& m_config;
    const Pool& m_pool;
    int m_attempts;
    bool m_periodic;
    const EnergySensing* m_energy;
    Random m_random;
    SlotRing m_reserved;  ///< the highest RSRP among the messages that reserve each place
    std::vector<Reservation> m_reservations;
    std::vector<Candidate> m_candidates;
};

}  // namespace v2xgym
