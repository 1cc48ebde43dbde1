#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace v2xgym {

/// Where a metric's values lie in a Tally.
struct MetricId {
    int offset = 0;
};

/// Every metric is a sum over a weight, such as receptions over receivers. The two are kept apart
/// so that episodes can be pooled and resampled without bias.
class Tally {
  public:
    explicit Tally(int size) : m_size(size), m_values(2 * m_size) {}

    void Add(MetricId metric, double sum, double weight = 1, int index = 0) {
        m_values[metric.offset + index] += sum;
        m_values[m_size + metric.offset + index] += weight;
    }

    void Clear() { std::ranges::fill(m_values, 0.0); }

    /// All sums, then all weights.
    [[nodiscard]] std::span<const double> Values() const { return m_values; }

  private:
    size_t m_size;
    std::vector<double> m_values;
};

}  // namespace v2xgym
