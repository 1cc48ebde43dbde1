#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace v2xgym {

/// A power for each subchannel and vehicle, in each of a sliding range of slots. Whatever was not
/// written is 0, and a slot that is never written costs nothing.
class SlotRing {
  public:
    SlotRing(int slots, int subchannels, int vehicles)
        : m_rows(slots), m_subchannels(subchannels), m_vehicles(vehicles) {}

    /// By vehicle. It takes the place of the slot that lies one ring's length back.
    std::span<float> Write(int64_t slot, int subchannel) {
        Row& row = m_rows[slot % std::ssize(m_rows)];
        if (row.slot != slot) {
            row.slot = slot;
            row.powers.assign(m_subchannels * m_vehicles, 0);
        }
        return std::span(row.powers).subspan(subchannel * m_vehicles, m_vehicles);
    }

    [[nodiscard]] float Read(int64_t slot, int subchannel, int vehicle) const {
        const Row& row = m_rows[slot % std::ssize(m_rows)];
        return row.slot == slot ? row.powers[(subchannel * m_vehicles) + vehicle] : 0;
    }

    /// Sets all of a vehicle's powers to 0.
    void Forget(int vehicle) {
        for (Row& row : m_rows) {
            for (size_t index = vehicle; index < row.powers.size(); index += m_vehicles) {
                row.powers[index] = 0;
            }
        }
    }

  private:
    struct Row {
        int64_t slot = -1;
        std::vector<float> powers;
    };

    std::vector<Row> m_rows;
    size_t m_subchannels;
    size_t m_vehicles;
};

}  // namespace v2xgym
