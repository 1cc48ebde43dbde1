#include "radio/sidelink/sps.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "radio/vector_math.h"

namespace v2xgym {

SpsConfig::SpsConfig(Settings& settings, const Pool& pool)
    : share(settings.Real("sps_share", 0, {0, 1}, "",
                          "Share of the vehicles that run SPS and ignore their actions")),
      kind(settings.Choice("sps_kind", Kind::kMode2, {"rssi", "mode2", "mode4"},
                           "SPS by sensed power (the study's), NR Mode 2, or LTE Mode 4")),
      thresholdMw(static_cast<float>(FromDb(settings.Real(
          "sps_threshold_dbm", kind == Kind::kRssi ? -90 : -128, {-150, 0}, "dBm",
          "First threshold: total power for rssi, otherwise RSRP per resource element")))),
      candidateShare(settings.Real("sps_candidates", 0.2, {0.01, 1}, "",
                                   "Least share of the resources that SPS picks from")),
      keepProbability(settings.Real("sps_keep_probability", kind == Kind::kRssi ? 0.8 : 0, {0, 1},
                                    "", "Chance that SPS keeps a resource when its counter ends")) {
    const double periodMs = 1000.0 * pool.periodSlots / pool.band.SlotsPerSecond();
    counterScale = static_cast<int>(std::ceil(100 / std::max(20.0, periodMs)));
}

size_t SpsConfig::Needed(size_t total) const {
    constexpr double kRounding = 1e-9;  // 0.2 times 15 is a little more than 3
    return static_cast<size_t>(
        std::ceil((candidateShare * static_cast<double>(total)) - kRounding));
}

void KeepQuiet(std::vector<Candidate>& candidates, float thresholdMw, size_t needed) {
    static const auto kStep = static_cast<float>(FromDb(3));
    const auto quiet = [&](const Candidate& candidate) { return candidate.powerMw <= thresholdMw; };
    while (std::cmp_less(std::ranges::count_if(candidates, quiet), needed)) {
        thresholdMw *= kStep;
    }
    std::erase_if(candidates, std::not_fn(quiet));
}

}  // namespace v2xgym
