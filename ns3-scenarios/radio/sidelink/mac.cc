#include "radio/sidelink/mac.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <ns3/simulator.h>

#include "radio/sidelink/cutoff.h"

namespace v2xgym {
namespace {

/// Vehicles move at the end of each period, and within a long one as often as TR 37.885 has it.
constexpr int kMovesPerSecond = 10;

V2XGYM_VECTORISED void KeepWithin(float reach, const Reception& reception, Outcome* kept) {
    const auto count = static_cast<int>(reception.outcome.size());
    const Outcome* outcomes = reception.outcome.data();
    const float* distances = reception.distance.data();
#pragma omp simd
    for (int i = 0; i < count; ++i) {
        const Outcome outcome = outcomes[i];
        kept[i] = distances[i] <= reach ? outcome : kNoLink;
    }
}

}  // namespace

MacConfig::MacConfig(Settings& settings, Interface& interface, const Road& road)
    : transceiver(settings),
      traffic(settings),
      pool(settings, traffic, transceiver),
      attempts(1 + settings.Integer("retransmissions", 0, {0, kMaxAttempts - 1}, "",
                                    "Blind retransmissions of each packet")),
      combining(ReadSoftCombining(settings, pool, attempts)),
      sps(settings, pool),
      range(ReadRange(settings)),
      medium{interface.fidelity, ReadPropagation(settings, road, transceiver, pool, range),
             transceiver, pool.band},
      delivery(settings, interface, range, medium.propagation.CompleteReach()),
      packets(PacketLog::Declare(interface, !road.trace.Empty())) {
    medium.idealRange = delivery.range;
}

SidelinkMac::SidelinkMac(const MacConfig& config, Mobility& mobility, const Episode& episode,
                         bool senseEnergy, Listener listener)
    : m_config(config),
      m_mobility(mobility),
      m_listener(std::move(listener)),
      m_medium(Medium::Create(config.medium, mobility, episode.seed)),
      m_delivery(config.delivery, mobility.Count(), config.pool, episode.tally),
      m_log(episode, config.packets, mobility),
      m_softBuffers(config.combining, mobility.Count(), episode.seed),
      m_chosen(config.pool, config.attempts, config.traffic.Periodic(), mobility.Count(),
               episode.seed),
      m_resources(m_chosen.Resources().begin(), m_chosen.Resources().end()),
      m_reachedEarlier(mobility.Count()) {
    using Kind = SpsConfig::Kind;
    const bool anySps = config.sps.share > 0;
    if (senseEnergy || (anySps && config.sps.kind != Kind::kMode2)) {
        m_energy =
            std::make_unique<EnergySensing>(config.pool, config.sps.sensingSlots, mobility.Count(),
                                            config.medium.MakeDecoder().noiseMw);
    }
    if (anySps && config.sps.kind == Kind::kRssi) {
        m_rssiSps =
            std::make_unique<RssiSps>(config.sps, config.pool, *m_energy, m_chosen, episode.seed);
    } else if (anySps) {
        m_mode2 = std::make_unique<Mode2>(
            config.sps, config.pool, config.attempts, config.traffic.Periodic(), mobility.Count(),
            config.sps.kind == Kind::kMode4 ? m_energy.get() : nullptr, episode.seed);
    }

    for (int vehicle = 0; vehicle < mobility.Count(); ++vehicle) {
        m_stations.push_back({{config.traffic, config.pool.periodSlots, episode.seed, vehicle}});
    }
    AssignSps(episode.seed);
    for (int vehicle = 0; const Station& station : m_stations) {
        // A periodic packet whose resource is chosen for each period comes as that period starts.
        const bool inStep = config.traffic.Periodic() && !(station.runsSps && m_mode2);
        m_events.push({inStep ? 0 : station.source.Phase(), Event::Kind::kPacket, vehicle++});
    }
}

void SidelinkMac::AssignSps(uint64_t seed) {
    Random random(seed, "sps vehicles");
    auto left = static_cast<int>(m_stations.size());
    auto wanted = static_cast<int>(std::lround(m_config.sps.share * left));
    for (Station& station : m_stations) {
        station.runsSps = random.Below(left--) < wanted;
        wanted -= station.runsSps ? 1 : 0;
    }
}

void SidelinkMac::StartPeriod(std::span<const int64_t> resources) {
    for (int vehicle = 0; const Station& station : m_stations) {
        if (!station.runsSps) {
            m_chosen.Choose(vehicle, static_cast<int>(resources[vehicle]));
        }
        ++vehicle;
    }
    m_periodEnd = m_now + m_config.pool.periodSlots;
    m_listenerSlots = 0;
    PlanMove();
    Tick();
}

/// Runs at the start of each slot in which something happens.
void SidelinkMac::Tick() {
    const Band& band = m_config.pool.band;
    if (!m_onAir.empty()) {
        Conclude(m_now - 1);
    }
    if (m_now == m_nextMove) {
        m_mobility.MoveTo(band.Seconds(m_now));
        m_medium->VehiclesMoved();
        Forget(m_mobility.Arrivals());
        if (m_now == m_periodEnd) {
            m_delivery.EndStep(m_listenerSlots * band.subchannels);
            ns3::Simulator::Stop();
            return;
        }
        PlanMove();
    }

    while (m_events.top().slot == m_now) {
        const Event event = m_events.top();
        m_events.pop();
        switch (event.kind) {
            case Event::Kind::kPacket:
                OnPacket(event.vehicle);
                break;
            case Event::Kind::kReevaluation:
                if (m_stations[event.vehicle].format != nullptr) {
                    Accept(event.vehicle, m_mode2->Reevaluate(event.vehicle, m_now));
                }
                break;
            case Event::Kind::kTransmission:
                OnTurn(event.vehicle);
                break;
        }
    }
    int64_t next = std::min(m_events.top().slot, m_nextMove);
    if (!m_onAir.empty()) {
        m_medium->Send(m_now, m_onAir);
        next = m_now + 1;
    }
    ns3::Simulator::Schedule(ns3::NanoSeconds((next - m_now) * band.SlotNanoseconds()),
                             &SidelinkMac::Tick, this);
    m_now = next;
}

void SidelinkMac::PlanMove() {
    const Pool& pool = m_config.pool;
    m_nextMove = std::min(m_periodEnd, m_now + (pool.band.SlotsPerSecond() / kMovesPerSecond));
    const int64_t poolEnd = m_periodEnd - pool.periodSlots + pool.Slots();
    const int64_t poolSlots = std::max<int64_t>(0, std::min(m_nextMove, poolEnd) - m_now);
    m_listenerSlots += static_cast<double>(poolSlots * m_mobility.CountPresent());
}

void SidelinkMac::Forget(std::span<const int> vehicles) {
    if (vehicles.empty()) {
        return;
    }
    m_delivery.GetFreshness().Forget(vehicles);
    m_softBuffers.Forget(vehicles);
    for (Station& station : m_stations) {
        for (std::vector<int32_t>& reached : station.reached) {
            std::erase_if(reached, [vehicles](int32_t receiver) {
                return std::ranges::binary_search(vehicles, receiver);
            });
        }
    }
    for (const int vehicle : vehicles) {
        m_stations[vehicle].format = nullptr;
        m_chosen.Forget(vehicle);
        m_resources[vehicle] = m_chosen.Resources()[vehicle];
        if (m_energy) {
            m_energy->Forget(vehicle);
        }
        if (m_rssiSps) {
            m_rssiSps->Forget(vehicle);
        }
        if (m_mode2) {
            m_mode2->Forget(vehicle);
        }
    }
}

void SidelinkMac::OnPacket(int vehicle) {
    Station& station = m_stations[vehicle];
    const TrafficSource::Packet packet = station.source.Next();
    m_events.push({m_now + packet.untilNext, Event::Kind::kPacket, vehicle});
    if (!m_mobility.Vehicles()[vehicle].Present()) {
        return;
    }
    Scheduler* scheduler = &m_chosen;
    if (station.runsSps) {
        scheduler = m_mode2 ? static_cast<Scheduler*>(m_mode2.get()) : m_rssiSps.get();
    }
    const Pool& pool = m_config.pool;
    Accept(vehicle, scheduler->Schedule(vehicle, pool.formats[packet.size].width, m_now));
    station.format = &pool.FormatOf(packet.size, station.grant.width);
    station.attempt = 0;
    station.generated = m_now;
    m_softBuffers.StartPacket(vehicle);
}

void SidelinkMac::Accept(int vehicle, const Grant& grant) {
    m_stations[vehicle].grant = grant;
    m_resources[vehicle] = m_config.pool.ResourceAt(grant.places[0]);
    if (grant.reevaluation) {
        m_events.push({*grant.reevaluation, Event::Kind::kReevaluation, vehicle});
    } else {
        m_events.push({grant.places[0].slot, Event::Kind::kTransmission, vehicle});
    }
}

void SidelinkMac::OnTurn(int vehicle) {
    // A vehicle that has left takes its packet with it.
    if (const Station& station = m_stations[vehicle];
        station.format != nullptr && m_mobility.Vehicles()[vehicle].Present()) {
        m_onAir.push_back({vehicle, station.grant.places[station.attempt].subchannel,
                           m_config.transceiver.powerMw, station.format});
    }
}

void SidelinkMac::Conclude(int64_t slot) {
    const SlotReport& report = m_medium->Collect();
    m_delivery.CountEnergy(report, m_onAir, m_config.pool.band.subchannels);
    if (m_energy) {
        m_energy->Record(slot, m_onAir, report);
    }
    for (size_t index = 0; const Transmission& sent : m_onAir) {
        const Reception reception = m_softBuffers.Combine(sent, slot, report.receptions[index++]);
        Station& station = m_stations[sent.sender];
        if (m_mode2) {
            m_mode2->Sense(station.grant, station.attempt, reception);
        }
        if (m_listener) {
            m_listener(sent.sender, reception);
        }
        if (++station.attempt == station.grant.count) {
            Account(sent.sender, slot, reception);
        } else {
            std::vector<int32_t>& reached = station.reached.at(station.attempt - 1);
            reached.clear();
            reception.AppendDelivered(reached);
            m_events.push({station.grant.places[station.attempt].slot, Event::Kind::kTransmission,
                           sent.sender});
        }
    }
    m_onAir.clear();
}

/// A packet is delivered if any attempt was; a loss has the cause of the last one.
void SidelinkMac::Account(int sender, int64_t slot, const Reception& reception) {
    const Station& station = m_stations[sender];
    const int repeats = station.grant.count - 1;
    Reception whole = reception;
    for (int attempt = repeats - 1; attempt >= 0; --attempt) {
        for (const int32_t receiver : station.reached.at(attempt)) {
            m_reachedEarlier[receiver] =
                static_cast<uint8_t>(slot - station.grant.places[attempt].slot);
        }
    }
    if (repeats > 0) {
        m_packetOutcomes.assign(reception.outcome.begin(), reception.outcome.end());
        for (size_t link = 0; Outcome& outcome : m_packetOutcomes) {
            const bool earlier = m_reachedEarlier[reception.receivers[link++]] != 0;
            outcome = earlier && outcome != kNoLink ? kDelivered : outcome;
        }
        whole.outcome = m_packetOutcomes;
    }
    // Further away only the sender's own streets have links, and they alone would look too good.
    if (const Propagation& propagation = m_config.medium.propagation;
        propagation.nlosCutoff < propagation.cutoff) {
        m_packetOutcomes.resize(whole.outcome.size());
        KeepWithin(static_cast<float>(propagation.nlosCutoff), whole, m_packetOutcomes.data());
        whole.outcome = m_packetOutcomes;
    }
    m_delivery.CountPacket(
        sender, {static_cast<uint32_t>(station.generated), static_cast<uint32_t>(slot + 1)}, whole,
        m_reachedEarlier);
    for (const std::vector<int32_t>& receivers : std::span(station.reached).first(repeats)) {
        for (const int32_t receiver : receivers) {
            m_reachedEarlier[receiver] = 0;
        }
    }
    m_log.Add(
        {sender, m_resources[sender], m_stations[sender].attempt, m_config.pool.band.Seconds(slot)},
        whole);
}

}  // namespace v2xgym
