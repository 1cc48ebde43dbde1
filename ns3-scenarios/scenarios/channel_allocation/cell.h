#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/random.h"
#include "core/settings.h"
#include "mobility/map.h"
#include "mobility/trace_playback.h"

namespace v2xgym {

/// Who is in the cell, numbered as in its Mobility: the V2V senders, their receivers, one V2I
/// vehicle for each channel, and the base station.
struct CellConfig {
    explicit CellConfig(Settings& settings);

    /// On a trace, the base station stands at the busiest place.
    void PlaceBaseStation(const Map& map);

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

    Trace trace;  ///< if not empty, its vehicles are the senders
    int links;
    int channels;
    Offset baseStation;
    std::vector<Street> nearStreets;  ///< of a trace, around the base station
};

/// Without a trace, vehicles drive straight on, wrapping at the edges of an area with the base
/// station in its middle, and each receiver keeps its offset from its sender. On a trace, a
/// receiver follows its sender along the street, and the V2I vehicles stand on the streets of the
/// cell.
class CellMobility : public Mobility {
  public:
    CellMobility(const CellConfig& config, uint64_t seed, double episodeSeconds);
    void MoveTo(double seconds) final;

    [[nodiscard]] int CountSenders() const {
        return m_playback ? m_playback->CountPresent() : m_config.links;
    }

  private:
    static Vehicle Drawn(Random& random);
    void FollowTrace(double seconds);
    /// Turns a receiver's offset, so that it is where its sender has driven.
    void FollowStreet(int link);

    const CellConfig& m_config;
    Random m_random;
    double m_followedAt = 0;  ///< when the receivers were last put on their streets
    std::unique_ptr<TracePlayback> m_playback;
    std::vector<Vehicle> m_starts;
    std::vector<Offset> m_receiverOffsets;
};

}  // namespace v2xgym
