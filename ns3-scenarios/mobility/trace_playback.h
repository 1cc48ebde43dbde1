#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <queue>
#include <span>
#include <utility>
#include <vector>

#include "core/random.h"
#include "mobility/trace.h"

namespace v2xgym {

/// One episode of a trace. A vehicle that appears takes the place that has been free for longest,
/// and keeps it until it leaves. Who gets which place does not depend on the times of the moves.
class TracePlayback : public Mobility {
  public:
    /// Gives the antenna height of a vehicle, by its index in the trace.
    using Heights = std::function<float(int)>;

    /// With fewer places than vehicles, those that get one are drawn from the seed.
    TracePlayback(const Trace& trace, int places, uint64_t seed, double episodeSeconds,
                  Heights heights);
    void MoveTo(double seconds) final;

    /// Where the vehicle in a place was `metres` earlier on its way, or else will be that much
    /// later. Nothing if it never drives that far.
    [[nodiscard]] std::optional<Offset> AlongItsWay(int place, double metres) const;

  private:
    struct Occupant {
        const Visit* visit = nullptr;
        std::span<const Sample> remaining;  ///< from the last sample passed
        bool isNew = false;
    };

    /// Frees the places of those that left before `time`, for any that wait.
    void Release(double time);
    void Seat(const Visit& visit);

    std::span<const Visit> m_coming;
    double m_start;
    Heights m_heights;
    Random m_random;
    std::vector<Occupant> m_occupants;
    std::deque<int> m_free;
    std::vector<const Visit*> m_waiting;
    using Departure = std::pair<double, int>;  ///< its time and place
    std::priority_queue<Departure, std::vector<Departure>, std::greater<>> m_departures;
};

}  // namespace v2xgym
