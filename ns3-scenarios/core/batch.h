#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/world.h"

namespace v2xgym {

/// Limits of one batch, checked before anything is allocated.
constexpr int64_t kMaxWorlds = 65'536;
constexpr int64_t kMaxAgents = 1'000'000;
constexpr int64_t kMaxStateBytes = int64_t{512} << 20U;

/// The latest state of every world, world by world.
struct BatchState {
    std::vector<float> observations;
    std::vector<double> rewards;
    std::vector<Ending> endings;
    std::vector<std::vector<double>> measurements;  ///< in the order asked for
    std::vector<double> tallies;                    ///< of the worlds that have just ended
};

/// Worlds of one blueprint that advance together. Not thread-safe: ns-3 is global to the process.
class Batch {
  public:
    /// `measurements` index those of the blueprint's interface.
    Batch(Blueprint blueprint, int64_t worlds, std::vector<int> measurements, bool observed);
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch();

    /// Starts a new episode in each of `resets`, and steps the other worlds unless `actions` is
    /// empty. A request that is refused changes nothing.
    void Advance(std::span<const int64_t> actions, std::span<const uint32_t> resets,
                 std::span<const uint64_t> seeds);

    [[nodiscard]] const BatchState& State() const { return m_state; }

  private:
    void MarkResets(std::span<const uint32_t> resets, std::span<const uint64_t> seeds);
    void CheckStep(std::span<const int64_t> actions) const;
    void Publish(size_t index);
    /// For each world, an int64 count of rows and then the rows.
    void PublishTables();

    Blueprint m_blueprint;
    std::vector<int> m_measurements;
    bool m_observed;
    std::vector<std::unique_ptr<World>> m_worlds;
    std::vector<const uint64_t*> m_newSeeds;  ///< for each world of a request; null if it steps
    BatchState m_state;
};

}  // namespace v2xgym
