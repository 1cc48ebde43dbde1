#include "scenarios/channel_allocation/hindsight.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "radio/medium/estimates.h"

namespace v2xgym {
namespace {

/// A success counts 1 for a link that is a tenth short of the fair share.
constexpr double kUrgency = 10;

/// One slot, as it was played.
struct Slot {
    const CellHindsight& world;
    std::span<const Turn> turns;
    std::span<const float> throughputs;

    [[nodiscard]] double Weight(int sender) const {
        const bool even = world.choices.IsUplink(sender) || world.fairShare == 0;
        return even ? 1 : kUrgency * (1 - (throughputs[sender] / world.fairShare));
    }

    [[nodiscard]] double Gain(int from, int to) const {
        return world.gains.From(world.cell.VehicleOf(from))[world.cell.ListenerOf(to)];
    }

    [[nodiscard]] double Received(int from, int to) const {
        return world.choices.PowerMw(from, turns[from].action) * Gain(from, to);
    }

    [[nodiscard]] double Reward(int sender, double signal, double interference) const {
        const double sinr = signal / (world.noiseMw + interference);
        if (world.choices.IsUplink(sender)) {
            return world.rewardPerBit * std::log2(1 + sinr);
        }
        return sinr > 0 ? 1 - LossChance(static_cast<float>(world.medianSinr / sinr)) : 0;
    }

    /// What all gain if the agent sends with this power beside `senders`, which may include it.
    [[nodiscard]] double Added(int agent, double power, std::span<const int> senders) const {
        const auto interference = [&](int at) {
            double sum = 0;
            for (const int other : senders) {
                sum += other != at && other != agent ? Received(other, at) : 0;
            }
            return sum;
        };
        double added =
            Weight(agent) * Reward(agent, power * Gain(agent, agent), interference(agent));
        for (const int other : senders) {
            if (other != agent) {
                const double signal = Received(other, other);
                const double before = interference(other);
                const double after = before + (power * Gain(agent, other));
                // To jam a link that is ahead is no merit.
                added += std::max(0.0, Weight(other)) *
                         (Reward(other, signal, after) - Reward(other, signal, before));
            }
        }
        return added;
    }
};

}  // namespace

void CellHindsight::Write(std::span<const Turn> turns, std::span<const float> throughputs,
                          std::span<double> costs) const {
    std::vector<std::vector<int>> senders(cell.channels);
    for (int sender = 0; const Turn& turn : turns) {
        if (turn.channel != kNoChannel) {
            senders[turn.channel].push_back(sender);
        }
        ++sender;
    }
    const Slot slot{*this, turns, throughputs};
    for (int agent = 0; agent < choices.agents; ++agent) {
        for (int action = kSilence; action < choices.actions; ++action) {
            if (const int channel = choices.ChannelOf(agent, action); channel != kNoChannel) {
                costs[(static_cast<size_t>(agent) * choices.actions) + action] =
                    -slot.Added(agent, choices.PowerMw(agent, action), senders[channel]);
            }
        }
    }
}

}  // namespace v2xgym
