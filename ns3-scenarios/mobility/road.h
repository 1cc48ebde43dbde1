// The road's settings, and the mobility that follows from them.
#pragma once

#include <cstdint>
#include <memory>

#include "core/random.h"
#include "core/settings.h"
#include "mobility/mobility.h"
#include "mobility/trace.h"

namespace v2xgym {

struct VehicleType {
    float antennaHeight;
    double length;
};

struct Road {
    enum class Layout : uint8_t { kLine, kHighway, kUrban, kCrossroads };
    enum class Mix : uint8_t { kCars, kMixed, kOptionB };

    explicit Road(Settings& settings, const Trace::Presets& presets = {});

    /// The vehicles of one episode. On a trace, it starts early enough to last so many seconds.
    [[nodiscard]] std::unique_ptr<Mobility> Build(uint64_t seed, double seconds = kUnbounded) const;

    /// The width and height of the ground that vehicles move on; a straight road has no height.
    [[nodiscard]] Offset Extent() const;
    /// Whether distances are taken across the road's ends too.
    [[nodiscard]] bool Wraps() const {
        return trace.Empty() && (layout == Layout::kHighway || layout == Layout::kUrban);
    }
    /// Whether there are buildings between its streets, even if none are given.
    [[nodiscard]] bool IsUrban() const {
        return trace.Empty() ? layout == Layout::kUrban : trace.IsUrban();
    }
    /// For a scenario whose vehicles all have one antenna height.
    void IgnoreAntennaHeights(Settings& settings) const;
    [[nodiscard]] double TruckShare() const;
    [[nodiscard]] VehicleType DrawType(Random& random) const;
    [[nodiscard]] double DrawSpeed(Random& random) const {
        return random.Uniform(slowest, fastest);
    }
    /// The same in a lane of the highway, where option B gives each lane its own.
    [[nodiscard]] double DrawSpeed(Random& random, int lane) const;
    /// A number to which the vehicles on a metre of the lane are proportional.
    [[nodiscard]] double RelativeDensity(int lane) const;

    Trace trace;  ///< replaces the layout unless it is empty
    Layout layout;
    int vehicles;   ///< the most at once
    double length;  ///< metres; of all its streets together
    int lanes;      ///< in each direction
    double slowest;
    double fastest;
    Mix mix;
};

}  // namespace v2xgym
