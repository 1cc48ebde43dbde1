// V2V links borrow the channels of V2I uplinks: in every slot, each picks one or stays silent.

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include <ns3/simulator.h>

#include "core/registry.h"
#include "radio/medium/medium.h"
#include "radio/medium/packet_log.h"
#include "scenarios/channel_allocation/cell.h"
#include "scenarios/channel_allocation/fairness.h"

namespace v2xgym {
namespace {

constexpr int kSilence = 0;

MediumConfig ReadMedium(Settings& settings, Fidelity fidelity, int channels) {
    MediumConfig medium{fidelity, Propagation(settings, PathLoss::kUrban), Transceiver(settings),
                        Band{.subchannels = channels}, IdealRule::kAlone};
    if (fidelity == Fidelity::kIdeal) {
        medium.propagation.cutoff = kMaxCutoff;  // distance plays no part in the study's rule
    }
    return medium;
}

/// Where in a reception `receiver` is; past the end if the signal did not get there.
size_t LinkTo(const Reception& reception, int receiver) {
    size_t link = 0;
    while (link < reception.outcome.size() &&
           (reception.receivers[link] != receiver || reception.outcome[link] == kNoLink)) {
        ++link;
    }
    return link;
}

class ChannelAllocation : public Scenario {
  public:
    struct Config {
        Config(Settings& settings, Interface& interface)
            : cell(settings),
              medium(ReadMedium(settings, interface.fidelity, cell.channels)),
              format(TransportFormat::Nr(
                  medium.band, 1, medium.transceiver.mcs,
                  settings.Integer("packet_bytes", 300, {1, 30'000}, "bytes", "Size of a packet"))),
              v2iPowerMw(static_cast<float>(FromDb(settings.Real(
                  "v2i_power_dbm", 23, {-40, 50}, "dBm", "Transmit power of the V2I uplinks")))),
              sharedReward(settings.Flag("shared_reward", false,
                                         "A success earns the slot's number of successes, not 1")),
              collisionRate(interface.AddMetric({"collision_rate", "",
                                                 "Share of the channels that two or more links use",
                                                 Better::kLower})),
              idleRate(interface.AddMetric({"idle_rate", "",
                                            "Share of the channels that are unused or collide",
                                            Better::kLower})),
              successRate(interface.AddMetric(
                  {"success_rate", "", "Successes for each channel", Better::kHigher})),
              v2iRate(interface.AddMetric({"v2i_rate_mbps", "Mbit/s",
                                           "Shannon rate of an uplink; none at phy=ideal",
                                           Better::kHigher})),
              fairness(interface, cell.links),
              position(interface.AddMeasurement(
                  {"position", "m", "Each sender's x and y for the coming step", {cell.links, 2}})),
              resource(interface.AddMeasurement(
                  {"resource", "", "Its last channel, from 0; -1 if silent", {cell.links}})),
              sinr(interface.AddMeasurement(
                  {"sinr", "", "Linear SINR at its receiver; 0 if not measured", {cell.links}})),
              packets(PacketLog::Declare(interface)) {
            interface.agents = cell.links;
            interface.agentName = "link";
            interface.observationSize = (2 * cell.channels) + 2;
            interface.actions = cell.channels + 1;
            interface.naturalSteps = cell.trace.Steps(medium.band.Seconds(1));
        }

        CellConfig cell;
        MediumConfig medium;
        TransportFormat format;
        float v2iPowerMw;
        bool sharedReward;
        MetricId collisionRate, idleRate, successRate, v2iRate;
        FairnessMetrics fairness;
        int position, resource, sinr, packets;
    };

    ChannelAllocation(const Config& config, const Episode& episode)
        : m_config(config),
          m_tally(episode.tally),
          m_cell(config.cell, episode.seed),
          m_medium(Medium::Create(config.medium, m_cell, episode.seed)),
          m_links(config.cell.links),
          m_users(config.cell.channels + 1),
          m_fairness(config.cell.links),
          m_log(episode, config.packets) {
        // Links that share a network and a history would act alike for ever, so each starts with a
        // random previous action.
        Random random(episode.seed, "actions");
        for (int id = 0; id < config.cell.links; ++id) {
            Choose(id, random.Between(0, config.cell.channels));
        }
        for (Link& link : m_links) {
            link.acknowledged = link.action != kSilence && m_users[link.action] == 1;
        }
    }

    void Act(std::span<const int64_t> actions) override {
        const CellConfig& cell = m_config.cell;
        std::ranges::fill(m_users, 0);
        m_onAir.clear();
        for (int id = 0; id < cell.links; ++id) {
            Choose(id, static_cast<int>(actions[id]));
            if (const int action = m_links[id].action; action != kSilence) {
                m_onAir.push_back(
                    {id, action - 1, m_config.medium.transceiver.powerMw, &m_config.format});
            }
        }
        if (m_config.medium.fidelity != Fidelity::kIdeal) {
            for (int channel = 0; channel < cell.channels; ++channel) {
                m_onAir.push_back(
                    {cell.OwnerOf(channel), channel, m_config.v2iPowerMw, &m_config.format});
            }
        }
        m_medium->Send(m_slot++, m_onAir);
        ns3::Simulator::Stop(ns3::NanoSeconds(m_config.medium.band.SlotNanoseconds()));
    }

    Ending Conclude(std::span<double> rewards) override {
        const SlotReport& report = m_medium->Collect();
        for (size_t index = 0; const Transmission& sent : m_onAir) {
            Hear(sent.sender, report.receptions[index++]);
        }
        const auto successes =
            static_cast<double>(std::ranges::count(m_links, true, &Link::acknowledged));
        for (int id = 0; id < m_config.cell.links; ++id) {
            if (m_links[id].acknowledged) {
                rewards[id] = m_config.sharedReward ? successes : 1;
            }
            if (m_cell.Vehicles()[id].Present()) {
                m_fairness.Count(id, m_links[id].acknowledged);
            }
        }
        m_tally.Add(m_config.successRate, successes, m_config.cell.channels);
        for (const int users : std::span(m_users).subspan(1)) {
            m_tally.Add(m_config.collisionRate, users > 1 ? 1 : 0);
            m_tally.Add(m_config.idleRate, users != 1 ? 1 : 0);
        }
        m_cell.MoveTo(m_config.medium.band.Seconds(m_slot));
        m_medium->VehiclesMoved();
        return Ending::kRunning;
    }

    /// The last action one-hot, which channels had no single user, and the acknowledgement.
    void Observe(std::span<float> observations) override {
        const int channels = m_config.cell.channels;
        const size_t size = observations.size() / m_links.size();
        for (size_t id = 0; id < m_links.size(); ++id) {
            if (m_cell.Vehicles()[id].Present()) {
                const std::span<float> own = observations.subspan(id * size, size);
                own[m_links[id].action] = 1;
                for (int action = 1; action <= channels; ++action) {
                    own[channels + action] = m_users[action] != 1 ? 1 : 0;
                }
                own.back() = m_links[id].acknowledged ? 1 : 0;
            }
        }
    }

    void Measure(int measurement, std::span<double> values) override {
        for (size_t id = 0; id < m_links.size(); ++id) {
            if (measurement == m_config.position) {
                m_cell.WritePosition(static_cast<int>(id), values.subspan(2 * id));
            } else {
                values[id] = measurement == m_config.sinr ? double{m_links[id].sinr}
                                                          : m_links[id].action - 1;
            }
        }
    }

    [[nodiscard]] Presence PresenceOf(int agent) const override {
        return m_cell.Vehicles()[agent].presence;
    }

    void StartMeasuring() override { m_fairness = Fairness(m_config.cell.links); }
    void Finish() override { m_fairness.Report(m_config.fairness, m_tally); }

  private:
    struct Link {
        int action = kSilence;
        bool acknowledged = false;
        float sinr = 0;
    };

    void Choose(int id, int action) {
        m_links[id] = {m_cell.Vehicles()[id].Present() ? action : kSilence};
        ++m_users[m_links[id].action];
    }

    void Hear(int sender, const Reception& reception) {
        const CellConfig& cell = m_config.cell;
        const bool v2v = sender < cell.links;
        const size_t link = LinkTo(reception, v2v ? cell.ReceiverOf(sender) : cell.BaseStation());
        const bool reached = link < reception.outcome.size();
        const float sinr = reached ? reception.sinr[link] : 0;
        if (v2v) {
            m_links[sender].acknowledged = reached && reception.outcome[link] == kDelivered;
            m_links[sender].sinr = sinr;
            m_log.Add(
                {sender, m_links[sender].action - 1, 1, m_config.medium.band.Seconds(m_slot - 1)},
                cell.ReceiverOf(sender), reception, link);
        } else {
            m_tally.Add(m_config.v2iRate,
                        m_config.medium.band.SubchannelHz() * std::log2(1.0 + sinr) / 1e6);
        }
    }

    const Config& m_config;
    Tally& m_tally;
    Cell m_cell;
    std::unique_ptr<Medium> m_medium;
    std::vector<Link> m_links;
    std::vector<int> m_users;  ///< by action
    std::vector<Transmission> m_onAir;
    Fairness m_fairness;
    PacketLog m_log;
    int64_t m_slot = 0;
};

const bool kRegistered = Register<ChannelAllocation>(
    "channel-allocation", "Each V2V link picks a V2I uplink's channel to borrow, or stays silent.",
    {{"paper",
      "The study's 3 links and 2 channels, over one reporting window after the warm-up",
      {{"links", 3}, {"channels", 2}, {"episode_steps", 5200}}}});

}  // namespace
}  // namespace v2xgym
