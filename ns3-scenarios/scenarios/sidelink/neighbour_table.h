#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace v2xgym {

/// What one vehicle knows of another.
struct Neighbour {
    int32_t id = -1;    ///< negative in an empty place of a table
    int32_t stamp = 0;  ///< the step at which it was where this says: its sequence number
    int32_t heard = 0;  ///< the step at which the table's owner learnt this
    float x = 0;
    float y = 0;
    float vx = 0;
    float vy = 0;
};

/// A hash table that grows with the neighbours that a vehicle knows, not with the roster.
class NeighbourTable {
  public:
    /// Takes `news` if it is fresher than what is known. To make room, it may forget entries
    /// stamped before `oldest`.
    void Adopt(const Neighbour& news, int32_t oldest) {
        Neighbour& place = m_places[Find(news.id)];
        if (place.id < 0) {
            place = news;
            if (++m_count > m_places.size() * 3 / 4) {
                Rebuild(oldest);
            }
        } else if (news.stamp > place.stamp) {
            place = news;
        }
    }

    void Prefetch(int32_t id) const { __builtin_prefetch(&m_places[Home(id)], 1); }

    /// Including the empty ones.
    [[nodiscard]] std::span<const Neighbour> Places() const { return m_places; }

  private:
    [[nodiscard]] size_t Home(int32_t id) const {
        const uint32_t spread = static_cast<uint32_t>(id) * 0x9e3779b1U;
        return (uint64_t{spread} * m_places.size()) >> 32U;
    }

    [[nodiscard]] size_t Find(int32_t id) const {
        size_t index = Home(id);
        while (m_places[index].id != id && m_places[index].id >= 0) {
            index = index + 1 == m_places.size() ? 0 : index + 1;
        }
        return index;
    }

    void Rebuild(int32_t oldest) {
        std::vector<Neighbour> kept = std::move(m_places);
        std::erase_if(kept, [oldest](const Neighbour& n) { return n.id < 0 || n.stamp < oldest; });
        m_count = kept.size();
        m_places.assign(kLeastSize + (m_count * 7 / 4), {});
        for (const Neighbour& neighbour : kept) {
            m_places[Find(neighbour.id)] = neighbour;
        }
    }

    static constexpr size_t kLeastSize = 8;
    std::vector<Neighbour> m_places = std::vector<Neighbour>(kLeastSize);
    size_t m_count = 0;
};

}  // namespace v2xgym
