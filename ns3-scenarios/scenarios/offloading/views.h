// What the base station sees of the next task.
#pragma once

#include <cstdint>
#include <span>

#include "scenarios/offloading/edge.h"

namespace v2xgym {

enum class View : uint8_t { kLiteral, kExtended, kOptions };

/// Observations are clipped to this; only a backlog of so many seconds reaches it.
constexpr float kHighestObservation = 100;

int ViewSize(View view, const Roadside& roadside);
void WriteView(View view, const Roadside& roadside, Edge& edge, int index, std::span<float> values);

}  // namespace v2xgym
