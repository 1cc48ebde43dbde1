#pragma once

#include <cstdint>

#include <ns3/ptr.h>
#include <ns3/simulator-impl.h>

namespace v2xgym {

/// A world's own ns-3 event queue and time. ns-3 has one global Simulator; ours forwards to
/// whichever clock was selected last, so that many worlds can share a process.
class Clock {
  public:
    /// Starts at time 0, selected, with ns-3's random streams set to run number `seed`.
    explicit Clock(uint64_t seed);
    Clock(const Clock&) = delete;
    Clock& operator=(const Clock&) = delete;

    /// Does what Simulator::Destroy does, for this world alone.
    ~Clock();

    void Select() const;

  private:
    ns3::Ptr<ns3::SimulatorImpl> m_events;
};

}  // namespace v2xgym
