// No radio: each agent is shown a cue and earns 1 for answering with it.

#include <vector>

#include <ns3/simulator.h>

#include "core/random.h"
#include "core/registry.h"

namespace v2xgym {
namespace {

class Echo : public Scenario {
  public:
    struct Config {
        Config(Settings& settings, Interface& interface)
            : agents(settings.Integer("agents", 1, {1, 100'000}, "", "Number of agents")),
              observationSize(settings.Integer(
                  "observation_size", 5, {1, 1'000'000}, "",
                  "Values in an observation: the cue, scaled to 0-1, then uniform noise")),
              actions(settings.Integer("actions", 2, {2, 1000}, "", "Number of different cues")) {
            interface.agents = agents;
            interface.observationSize = observationSize;
            interface.actions = actions;
            interface.physics = 1;  // it has no radio, so its results never change
        }

        int agents;
        int observationSize;
        int actions;
        ns3::Time period = ns3::MilliSeconds(100);
    };

    Echo(const Config& config, const Episode& episode)
        : m_config(config),
          m_cueStream(episode.seed, "cues"),
          m_noiseStream(episode.seed, "noise"),
          m_cues(config.agents) {
        for (int& cue : m_cues) {
            cue = m_cueStream.Below(m_config.actions);
        }
    }

    void Act(std::span<const int64_t> actions) override {
        m_answers = actions;
        ns3::Simulator::Stop(m_config.period);
    }

    Ending Conclude(std::span<double> rewards) override {
        for (size_t agent = 0; agent < m_cues.size(); ++agent) {
            rewards[agent] = m_answers[agent] == m_cues[agent] ? 1 : 0;
            m_cues[agent] = m_cueStream.Below(m_config.actions);
        }
        return Ending::kRunning;
    }

    void Observe(std::span<float> observations) override {
        auto value = observations.begin();
        for (const int cue : m_cues) {
            *value++ = static_cast<float>(cue) / static_cast<float>(m_config.actions - 1);
            for (int i = 1; i < m_config.observationSize; ++i) {
                *value++ = static_cast<float>(m_noiseStream.Uniform());
            }
        }
    }

  private:
    const Config& m_config;
    Random m_cueStream;
    Random m_noiseStream;
    std::vector<int> m_cues;
    std::span<const int64_t> m_answers;
};

const bool kRegistered =
    Register<Echo>("echo", "Answer a cue. It has no radio, so it measures the bridge alone.");

}  // namespace
}  // namespace v2xgym
