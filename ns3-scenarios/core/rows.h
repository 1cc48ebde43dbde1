#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace v2xgym {

/// A measurement that lists what happened in a step, row by row.
class Rows {
  public:
    /// Starts keeping rows, whose first `wholeColumns` cells are whole numbers.
    void Keep(int wholeColumns) {
        m_wanted = true;
        m_wholeColumns = wholeColumns;
    }

    /// One cell for each declared column. Does nothing if nobody asked for the measurement.
    template <typename... Cells>
    void Add(Cells... cells) {
        if (m_wanted) {
            int column = 0;
            (Append(static_cast<double>(cells), column++ < m_wholeColumns), ...);
        }
    }

    void Clear() { m_cells.clear(); }

    /// Eight bytes for each cell: those of an int64 or of a double.
    [[nodiscard]] std::span<const double> Cells() const { return m_cells; }

  private:
    void Append(double cell, bool whole) {
        m_cells.push_back(whole ? std::bit_cast<double>(static_cast<int64_t>(cell)) : cell);
    }

    bool m_wanted = false;
    int m_wholeColumns = 0;
    std::vector<double> m_cells;
};

}  // namespace v2xgym
