#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/random.h"
#include "core/settings.h"
#include "mobility/trace.h"

namespace v2xgym {

/// Who is in the cell, numbered as in its Mobility: the V2V senders, their receivers, one V2I
/// vehicle for each channel, and the base station.
struct CellConfig {
    explicit CellConfig(Settings& settings);

    [[nodiscard]] int ReceiverOf(int link) const { return links + link; }
    [[nodiscard]] int OwnerOf(int channel) const { return (2 * links) + channel; }
    [[nodiscard]] int BaseStation() const { return OwnerOf(channels); }

    /// The two ends of a V2V link or, counting on from those, of an uplink.
    [[nodiscard]] int VehicleOf(int sender) const {
        return sender < links ? sender : OwnerOf(sender - links);
    }
    [[nodiscard]] int ListenerOf(int sender) const {
        return sender < links ? ReceiverOf(sender) : BaseStation();
    }

    int links;
    int channels;
    Trace trace;  ///< if not empty, its first vehicles are the senders
};

/// Vehicles drive straight on, wrapping at the edges of an area with the base station in its
/// middle. Each receiver keeps its offset from its sender.
class CellMobility : public Mobility {
  public:
    CellMobility(const CellConfig& config, uint64_t seed);
    void MoveTo(double seconds) final;

  private:
    [[nodiscard]] Vehicle Drawn(Random& random) const;

    const CellConfig& m_config;
    Offset m_area;
    std::unique_ptr<TracePlayback> m_playback;
    std::vector<Vehicle> m_starts;
    std::vector<Offset> m_receiverOffsets;
};

}  // namespace v2xgym
