#pragma once

#include <vector>

#include "radio/channel/link_draws.h"
#include "radio/medium/far_field.h"
#include "radio/medium/slot_medium.h"

namespace v2xgym {

/// `phy="fast"`: propagation, interference and decoding, each as a vectorised loop over receivers.
class FastMedium : public SlotMedium {
  public:
    FastMedium(const MediumConfig& config, const Mobility& mobility, uint64_t seed);

  private:
    void Resolve(const Slot& slot) override;
    void Radiate(const Fan& fan, uint32_t slotKey);
    void Decode(const Fan& fan);

    PathLossFormula m_formula;
    LinkDraws m_draws;
    FarField m_farField;
    Decoder m_decoder;
    std::vector<float> m_signal;
    std::vector<uint32_t> m_packetBits;  ///< by link
    std::vector<float> m_meanPower;      ///< of one fan, before fading
    std::vector<LinkState> m_states;     ///< of one fan
};

}  // namespace v2xgym
