// Fills an observation value by value, each held within the scenario's bounds.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>

namespace v2xgym {

class ObservationWriter {
  public:
    ObservationWriter(std::span<float> values, float lowest, float highest)
        : m_out(values.begin()), m_lowest(lowest), m_highest(highest) {}

    void Put(std::initializer_list<double> values) {
        for (const double value : values) {
            *m_out++ = std::clamp(static_cast<float>(value), m_lowest, m_highest);
        }
    }

  private:
    std::span<float>::iterator m_out;
    float m_lowest;
    float m_highest;
};

}  // namespace v2xgym
