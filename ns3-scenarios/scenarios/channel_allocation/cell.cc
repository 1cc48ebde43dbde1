#include "scenarios/channel_allocation/cell.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/errors.h"
#include "radio/phy/band.h"

namespace v2xgym {
namespace {

constexpr int kMaxLinks = 2000;
constexpr Offset kArea{300, 400};
constexpr float kMastHeight = 25;

Offset InRandomDirection(double length, Random& random) {
    const double angle = random.Uniform(0, 2 * std::numbers::pi);
    return {length * std::cos(angle), length * std::sin(angle)};
}

}  // namespace

CellConfig::CellConfig(Settings& settings)
    : links(settings.Integer("links", 3, {1, kMaxLinks}, "",
                             "V2V links; with a trace, by default one for each of its vehicles")),
      channels(settings.Integer("channels", 2, {1, kMaxSubchannels}, "",
                                "Channels of 10 MHz, each owned by one V2I uplink")),
      trace(settings.Table("trace", "A SUMO or ns-2 file whose vehicles are the V2V senders")) {
    if (trace.Empty()) {
        return;
    }
    if (!settings.Given("links")) {
        links = trace.Vehicles();
        settings.Derive("links", links);
    } else if (links > trace.Vehicles()) {
        throw SettingError(
            Text("The trace has ", trace.Vehicles(), " vehicles, too few for ", links, " links."));
    }
}

CellMobility::CellMobility(const CellConfig& config, uint64_t seed)
    : Mobility(config.trace.Empty() ? Surface{} : config.trace.GetSurface(),
               config.BaseStation() + 1),
      m_config(config),
      m_area(config.trace.Empty() ? kArea : config.trace.Extent()) {
    if (!config.trace.Empty()) {
        m_playback = std::make_unique<TracePlayback>(
            config.trace, std::vector(config.links, Vehicle{}.antennaHeight));
    }
    Random random(seed, "mobility");
    for (int link = 0; link < config.links; ++link) {
        m_vehicles[link] = Drawn(random);
        const double length = random.Uniform(20, 50);
        m_receiverOffsets.push_back(InRandomDirection(length, random));
    }
    for (int channel = 0; channel < config.channels; ++channel) {
        m_vehicles[config.OwnerOf(channel)] = Drawn(random);
    }
    m_vehicles.back() = {.x = m_area.x / 2, .y = m_area.y / 2, .antennaHeight = kMastHeight};
    m_starts = m_vehicles;
    MoveTo(0);
}

Vehicle CellMobility::Drawn(Random& random) const {
    const double speed = random.Uniform(10, 15);
    const Offset velocity = InRandomDirection(speed, random);
    return {.x = random.Uniform(0, m_area.x),
            .y = random.Uniform(0, m_area.y),
            .vx = velocity.x,
            .vy = velocity.y};
}

void CellMobility::MoveTo(double seconds) {
    for (size_t id = 0; const Vehicle& start : m_starts) {
        m_vehicles[id].x = Wrapped(start.x + (start.vx * seconds), std::max(1.0, m_area.x));
        m_vehicles[id].y = Wrapped(start.y + (start.vy * seconds), std::max(1.0, m_area.y));
        ++id;
    }
    if (m_playback) {
        m_playback->MoveTo(seconds);
        std::ranges::copy(m_playback->Vehicles(), m_vehicles.begin());
    }
    for (int link = 0; link < m_config.links; ++link) {
        Vehicle& receiver = m_vehicles[m_config.ReceiverOf(link)] = m_vehicles[link];
        receiver.x += m_receiverOffsets[link].x;
        receiver.y += m_receiverOffsets[link].y;
    }
}

}  // namespace v2xgym
