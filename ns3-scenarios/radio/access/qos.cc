#include "radio/access/qos.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace v2xgym {
namespace {

/// The median is read from a histogram of the logarithm of the delay in ns, to about 1%.
constexpr float kBinsPerOctave = 32;
constexpr double kNoDelay = -1;

double Mean(double sum, double count) {
    return count > 0 ? sum / count : 0;
}

}  // namespace

std::array<double, 4> Qos::Means() const {
    return {Mean(bits / 1e6, seconds), Mean(delayMs, delivered), Mean(jitterMs, changes),
            Mean(lost, lost + delivered)};
}

QosMeter::Config::Config(Interface& interface, const std::string& what)
    : throughput(interface.AddMetric({"throughput_mbps", "Mbit/s",
                                      "A vehicle's throughput in " + what + "; none at phy=ideal",
                                      Better::kHigher})),
      delay(interface.AddMetric({"delay_ms", "ms", "Mean delay of " + what, Better::kLower})),
      medianDelay(interface.AddMetric(
          {"median_delay_ms", "ms", "An episode's median delay of " + what, Better::kLower})),
      jitter(interface.AddMetric({"jitter_ms", "ms",
                                  "Mean change in delay between a vehicle's successive " + what,
                                  Better::kLower})),
      loss(interface.AddMetric({"loss_rate", "", "Share of " + what + " lost", Better::kLower})) {}

QosMeter::QosMeter(const Config& config, Tally& tally, int vehicles)
    : m_config(config),
      m_tally(tally),
      m_vehicles(vehicles),
      m_lastDelayMs(vehicles, {kNoDelay, kNoDelay}) {}

void QosMeter::AddTime(int vehicle, double seconds) {
    m_vehicles[vehicle].seconds += seconds;
    m_tally.Add(m_config.throughput, 0, seconds);
}

void QosMeter::AddDelivery(const Message& message, int64_t delayNs) {
    Qos& qos = m_vehicles[message.vehicle];
    const double bits = 8.0 * message.bytes;
    const double delayMs = static_cast<double>(delayNs) / 1e6;
    qos.bits += bits;
    qos.delayMs += delayMs;
    ++qos.delivered;
    m_tally.Add(m_config.throughput, bits / 1e6, 0);
    m_tally.Add(m_config.delay, delayMs);
    m_tally.Add(m_config.loss, 0);

    const double lastMs = std::exchange(m_lastDelayMs[message.vehicle][message.direction], delayMs);
    if (lastMs != kNoDelay) {
        qos.jitterMs += std::abs(delayMs - lastMs);
        ++qos.changes;
        m_tally.Add(m_config.jitter, std::abs(delayMs - lastMs));
    }
    const auto bin =
        static_cast<size_t>(kBinsPerOctave * std::log2(static_cast<float>(delayNs + 1)));
    m_histogram.resize(std::max(m_histogram.size(), bin + 1));
    ++m_histogram[bin];
}

void QosMeter::AddLoss(int vehicle) {
    ++m_vehicles[vehicle].lost;
    m_tally.Add(m_config.loss, 1);
}

void QosMeter::Forget(int vehicle) {
    m_vehicles[vehicle] = {};
    m_lastDelayMs[vehicle] = {kNoDelay, kNoDelay};
}

void QosMeter::Restart() {
    std::ranges::fill(m_vehicles, Qos{});
}

void QosMeter::Finish() {
    double below = static_cast<double>(std::reduce(m_histogram.begin(), m_histogram.end())) / 2;
    for (int bin = 0; const int64_t entries : m_histogram) {
        const auto count = static_cast<double>(entries);
        if (count >= below && count > 0) {
            m_tally.Add(m_config.medianDelay,
                        std::exp2((bin + (below / count)) / kBinsPerOctave) / 1e6);
            return;
        }
        below -= count;
        ++bin;
    }
}

void WriteQos(std::span<const Qos> vehicles, std::span<double> values) {
    auto out = values.begin();
    for (const Qos& qos : vehicles) {
        out = std::ranges::copy(qos.Means(), out).out;
    }
}

}  // namespace v2xgym
