#include "scenarios/channel_allocation/hindsight.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "radio/medium/estimates.h"

namespace v2xgym {
namespace {

/// A success counts 1 for a link that is a tenth short of the fair share.
constexpr double kUrgency = 10;

}  // namespace

void CellHindsight::Write(std::span<const Turn> turns, std::span<const float> throughputs,
                          std::span<double> costs) const {
    const auto weight = [&](int sender) {
        const bool even = choices.IsUplink(sender) || fairShare == 0;
        return even ? 1 : kUrgency * (1 - (throughputs[sender] / fairShare));
    };
    const auto gain = [&](int from, int to) {
        return double{gains.From(cell.VehicleOf(from))[cell.ListenerOf(to)]};
    };
    const auto received = [&](int from, int to) {
        return choices.PowerMw(from, turns[from].action) * gain(from, to);
    };
    const auto reward = [&](int sender, double signal, double interference) -> double {
        const double sinr = signal / (noiseMw + interference);
        if (choices.IsUplink(sender)) {
            return rewardPerBit * std::log2(1 + sinr);
        }
        return sinr > 0 ? 1 - LossChance(static_cast<float>(medianSinr / sinr)) : 0;
    };
    std::vector<std::vector<int>> senders(cell.channels);
    for (int sender = 0; const Turn& turn : turns) {
        if (turn.channel != kNoChannel) {
            senders[turn.channel].push_back(sender);
        }
        ++sender;
    }

    for (int agent = 0; agent < choices.agents; ++agent) {
        for (int action = kSilence; action < choices.actions; ++action) {
            const int channel = choices.ChannelOf(agent, action);
            if (channel == kNoChannel) {
                continue;
            }
            const auto interference = [&](int at) {
                double sum = 0;
                for (const int other : senders[channel]) {
                    sum += other != at && other != agent ? received(other, at) : 0;
                }
                return sum;
            };
            const double power = choices.PowerMw(agent, action);
            double added =
                weight(agent) * reward(agent, power * gain(agent, agent), interference(agent));
            for (const int other : senders[channel]) {
                if (other != agent) {
                    const double signal = received(other, other);
                    const double before = interference(other);
                    const double after = before + (power * gain(agent, other));
                    // To jam a link that is ahead is no merit.
                    added += std::max(0.0, weight(other)) *
                             (reward(other, signal, after) - reward(other, signal, before));
                }
            }
            costs[(static_cast<size_t>(agent) * choices.actions) + action] = -added;
        }
    }
}

}  // namespace v2xgym
