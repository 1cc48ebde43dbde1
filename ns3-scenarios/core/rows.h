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
    void Keep(int columns, int wholeColumns) {
        m_columns = columns;
        m_wholeColumns = wholeColumns;
    }

    /// Adds a row, or its next cells. Does nothing if nobody asked for the measurement.
    template <typename... Cells>
    void Add(Cells... cells) {
        if (m_columns > 0) {
            (Append(static_cast<double>(cells)), ...);
        }
    }

    /// Whether the latest row still lacks cells.
    [[nodiscard]] bool InRow() const { return m_column > 0; }

    void Clear() { m_cells.clear(); }

    /// Eight bytes for each cell: those of an int64 or of a double.
    [[nodiscard]] std::span<const double> Cells() const { return m_cells; }

  private:
    void Append(double cell) {
        m_cells.push_back(
            m_column < m_wholeColumns ? std::bit_cast<double>(static_cast<int64_t>(cell)) : cell);
        m_column = m_column + 1 < m_columns ? m_column + 1 : 0;
    }

    int m_columns = 0;
    int m_column = 0;
    int m_wholeColumns = 0;
    std::vector<double> m_cells;
};

}  // namespace v2xgym
