#pragma once

#include <vector>

#include "mobility/road.h"

namespace v2xgym {

/// Constant speeds along a road whose ends are joined: a one-way line with uniform starts, or
/// TR 37.885's highway, on which distances wrap as well.
class StraightRoad : public Mobility {
  public:
    StraightRoad(const Road& road, Random& random);
    void MoveTo(double seconds) override;
    [[nodiscard]] std::vector<Street> Streets() const override;

  private:
    double m_width;
    std::vector<double> m_starts;
};

}  // namespace v2xgym
