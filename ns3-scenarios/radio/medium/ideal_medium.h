#pragma once

#include <vector>

#include "radio/medium/slot_medium.h"

namespace v2xgym {

/// `phy="ideal"`: a study's own rule, with nothing random. Power, which only sensing uses, falls as
/// 47.9 + 27.5 log10(d) dB.
class IdealMedium : public SlotMedium {
  public:
    using SlotMedium::SlotMedium;

  private:
    /// The senders that one listener has on one subchannel.
    struct Contest {
        int senders = 0;
        int nearest = -1;
        float distance = 0;
    };

    void Resolve(const Slot& slot) override;
    void Enter(const Fan& fan);
    void Judge(const Fan& fan);
    Contest& ContestAt(int subchannel, int place) {
        return m_contests[(static_cast<size_t>(subchannel) * EnergyStride()) + place];
    }

    std::vector<Contest> m_contests;
};

}  // namespace v2xgym
