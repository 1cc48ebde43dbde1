#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/scenario.h"

namespace v2xgym {

struct FairnessMetrics {
    FairnessMetrics(Interface& interface, int links) {
        std::vector<double> numbers(links);
        for (int link = 0; double& number : numbers) {
            number = link++;
        }
        throughput =
            interface.AddMetric({"throughput_by_link", "packets/slot", "Each link's successes",
                                 Better::kHigher, "link", numbers});
        jainIndex = interface.AddMetric({"jain_index", "",
                                         "Jain's fairness of the links' throughputs: 1 if they are "
                                         "equal; none without a success",
                                         Better::kHigher});
        longestGap = interface.AddMetric({"longest_gap_steps", "steps",
                                          "The most slots in a row that a link went without",
                                          Better::kLower});
    }

    MetricId throughput;
    MetricId jainIndex;
    MetricId longestGap;
};

/// How evenly the links share the successes, over the slots in which each is present.
class Fairness {
  public:
    explicit Fairness(int links) : m_links(links) {}

    void Count(int link, bool success) {
        Record& record = m_links[link];
        ++record.slots;
        record.successes += success ? 1 : 0;
        record.gap = success ? 0 : record.gap + 1;
        m_longestGap = std::max(m_longestGap, record.gap);
    }

    /// Another vehicle has taken the link's place, and is counted as a link of its own.
    void Forget(int link) { m_earlier.emplace_back(link, std::exchange(m_links[link], {})); }

    void Report(const FairnessMetrics& metrics, Tally& tally) const {
        double sum = 0;
        double squares = 0;
        int present = 0;
        auto records = m_earlier;
        for (int link = 0; const Record& record : m_links) {
            records.emplace_back(link++, record);
        }
        for (const auto& [link, record] : records) {
            tally.Add(metrics.throughput, record.successes, record.slots, link);
            if (record.slots > 0) {
                const double throughput = static_cast<double>(record.successes) / record.slots;
                sum += throughput;
                squares += throughput * throughput;
                ++present;
            }
        }
        if (squares > 0) {
            tally.Add(metrics.jainIndex, sum * sum / (present * squares));
        }
        if (present > 0) {
            tally.Add(metrics.longestGap, m_longestGap);
        }
    }

  private:
    struct Record {
        int32_t slots = 0;
        int32_t successes = 0;
        int32_t gap = 0;
    };

    std::vector<Record> m_links;
    std::vector<std::pair<int, Record>>
        m_earlier;  ///< of vehicles that have left, with their places
    int32_t m_longestGap = 0;
};

}  // namespace v2xgym
