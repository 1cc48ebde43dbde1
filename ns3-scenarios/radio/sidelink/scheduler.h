#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>

#include "radio/sidelink/pool.h"

namespace v2xgym {

/// The resources that one SCI names lie within this many slots (TS 38.214 8.1.5).
constexpr int kMaxAttemptSpan = 31;

/// Where a packet and its blind repeats go, which is also what its control messages announce.
struct Grant {
    std::array<Placement, kMaxAttempts> places{};  ///< in order of time
    int count = 0;
    int width = 1;        ///< subchannels reserved
    bool renews = false;  ///< the same places are reserved one period later
    /// The slot in which Mode 2 is to check these places again, before it first announces them.
    std::optional<int64_t> reevaluation{};

    [[nodiscard]] std::span<const Placement> Places() const {
        return std::span(places).first(count);
    }

    /// Whether a repeat may go in `slot`.
    [[nodiscard]] bool Admits(int64_t slot) const {
        return std::ranges::all_of(Places(), [slot](const Placement& place) {
            return place.slot != slot && std::abs(place.slot - slot) <= kMaxAttemptSpan;
        });
    }

    void Add(Placement place) {
        int at = count++;
        for (; at > 0 && places[at - 1].slot > place.slot; --at) {
            places[at] = places[at - 1];
        }
        places[at] = place;
    }
};

/// Decides where packets go, for those vehicles that it runs.
class Scheduler {
  public:
    Scheduler() = default;
    Scheduler(const Scheduler&) = delete;
    Scheduler& operator=(const Scheduler&) = delete;
    virtual ~Scheduler() = default;

    /// For a packet of `width` subchannels that comes in slot `now`. All its places lie in the
    /// period that starts then, and there is at least one.
    virtual Grant Schedule(int vehicle, int width, int64_t now) = 0;
};

}  // namespace v2xgym
