// What a group's agent, the rules and the teacher get to know about the vehicle whose turn it is.
#pragma once

#include <span>

#include "scenarios/network_selection/users.h"

namespace v2xgym {

enum class SelectionView : uint8_t { kAttributes, kOptions };

constexpr float kLowestSelectionObservation = -1;
constexpr float kHighestSelectionObservation = 10;
/// A vehicle, its class and its network; then each network's signal, other users, capacity and
/// attributes.
constexpr int kSituationSize = 3 + (kNetworks * (3 + std::tuple_size_v<Attributes>));

int ViewSize(SelectionView view);
void WriteView(SelectionView view, const Users& users, int vehicle, std::span<float> values);

/// As selection.utility.Situation reads it. For kNobody, no network is in range.
void WriteSituation(const Users& users, int vehicle, std::span<double> values);

/// What each network would have cost everyone, given what the others chose.
void WriteHindsight(const Users& users, int vehicle, int networkBefore, double handoverCost,
                    std::span<double> costs);

}  // namespace v2xgym
