#include "core/registry.h"

#include <algorithm>

#include "core/errors.h"

namespace v2xgym {
namespace {

constexpr double kMaxSteps = 1e9;

void ReadCommonSettings(Settings& settings, Interface& interface) {
    interface.fidelity =
        settings.Choice("phy", Fidelity::kFast, {"ideal", "fast", "full"},
                        "Radio fidelity: the study's own rule, slot level, or packet level");
    interface.episodeSteps =
        settings.Integer("episode_steps", 1200, {1, kMaxSteps}, "steps", "Length of an episode");
    interface.warmupSteps = settings.Integer(
        "warmup_steps", std::min(200, interface.episodeSteps / 6), {0, kMaxSteps}, "steps",
        "First steps, left out of the metrics; by default a sixth of the episode, up to 200");
    if (interface.warmupSteps >= interface.episodeSteps) {
        throw SettingError(Text("warmup_steps (", interface.warmupSteps,
                                ") must be less than episode_steps (", interface.episodeSteps,
                                "), or nothing is measured."));
    }
}

}  // namespace

std::map<std::string, ScenarioType>& Registry() {
    static std::map<std::string, ScenarioType> types;
    return types;
}

Blueprint::Blueprint(const std::string& scenario, Values given) {
    const ScenarioType& type = Registry().at(scenario);
    Settings reader(std::move(given), type.presets);
    ReadCommonSettings(reader, interface);
    rewardPerStep =
        interface.AddMetric({"reward_per_step", "", "Reward of a step, summed over the agents"});
    build = type.configure(reader, interface);
    settings = reader.Declarations();

    episodeSeconds = interface.AddMetric(
        {"episode_seconds", "s", "Simulated length of an episode, warm-up included"});
    const int agents = interface.agents;
    rewardMeasurement = interface.AddMeasurement({"reward", "", "Each agent's reward", {agents}});
    presenceMeasurement = interface.AddMeasurement(
        {"presence", "", "For each agent: 0 away for now, 1 present, 2 gone for good", {agents}});
    timeMeasurement = interface.AddMeasurement({"time", "s", "The world's clock", {}});
}

}  // namespace v2xgym
