// Vehicles of similar heading and speed form a group, and each group's agent serves them in turn.
#pragma once

#include <array>
#include <vector>

#include "mobility/mobility.h"

namespace v2xgym {

/// East, north, west and south, each slow and fast.
constexpr int kGroups = 8;
constexpr int kNobody = -1;

class Groups {
  public:
    /// Groups the vehicles that are present, for the coming second.
    void Form(const Mobility& mobility);

    /// At least one, so that time passes on an empty road.
    [[nodiscard]] int Turns() const { return m_turns; }
    [[nodiscard]] int Member(int group, int turn) const {
        return turn < std::ssize(m_members.at(group)) ? m_members.at(group)[turn] : kNobody;
    }

  private:
    std::array<std::vector<int>, kGroups> m_members;
    int m_turns = 1;
};

}  // namespace v2xgym
