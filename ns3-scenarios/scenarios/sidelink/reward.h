#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/settings.h"
#include "mobility/mobility.h"

namespace v2xgym {

struct RewardConfig {
    enum class Kind : uint8_t { kPaper, kPrr };

    explicit RewardConfig(Settings& settings);

    Kind kind;
    double reuseDistance;
    bool farthestPair;
};

/// The study's reward: 1 for a resource of one's own, 0 for sharing it with one distant vehicle,
/// and otherwise -n when n vehicles share it. It does not depend on the radio.
class PaperReward {
  public:
    PaperReward(const RewardConfig& config, const Surface& surface, int resources);

    /// Leaves the rewards of absent vehicles as they are.
    void Pay(std::span<const Vehicle> vehicles, std::span<const int> resources,
             std::span<double> rewards);

  private:
    struct Users {
        int count = 0;
        int first = 0;
        int last = 0;
    };

    [[nodiscard]] double Widest(std::span<const Vehicle> vehicles) const;

    const RewardConfig& m_config;
    Surface m_surface;
    std::vector<Users> m_users;  ///< by resource
};

}  // namespace v2xgym
