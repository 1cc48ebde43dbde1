// The scenario interface. scenarios/echo.cc is the shortest example.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/rows.h"
#include "core/tally.h"

namespace v2xgym {

enum class Fidelity : uint8_t { kIdeal, kFast, kFull };
enum class Ending : uint8_t { kRunning, kTerminated, kTruncated };

/// An agent is a place that vehicles take in turn. It is away while no vehicle is there.
enum class Presence : uint8_t { kAway, kPresent };

enum class Better : uint8_t { kNeither, kHigher, kLower };

struct Metric {
    std::string name;
    std::string unit;
    std::string help;
    Better better = Better::kNeither;
    std::string axis{};            ///< for a curve, the name of its x axis
    std::vector<double> points{};  ///< and the x values
    bool ofRoad = false;           ///< it describes the episode's vehicles, whatever the policy
};

struct Measurement {
    std::string name;
    std::string unit;
    std::string help;
    std::vector<int> shape;

    // A table has the shape {kAnyRows, columns}, and is written through Episode::tables.
    static constexpr int kAnyRows = -1;
    std::vector<std::string> columns{};
    int wholeColumns = 0;  ///< so many of the first columns hold whole numbers
    bool always = false;   ///< reported without being asked for

    [[nodiscard]] bool IsTable() const { return !columns.empty(); }
};

/// Roughly what an episode takes at `full`, by which `validate` keeps its defaults within minutes.
struct Cost {
    double seconds = 0;  ///< of one core, for each unit of the first of `lengths`; 0 if unknown
    /// The settings that make an episode long. Unless the user gives one, the first may be cut.
    std::vector<std::string> lengths{"episode_steps"};
    int least = 60;  ///< and no further than to this
    /// The cost grows with this power of the vehicles. If that is not 0, a trace may be cropped.
    double growth = 0;
    int mostVehicles = 0;  ///< that `full` can hold; 0 if it has no limit of its own
};

/// Raised whenever a change to the models changes results. Stored results record it, so that those
/// of two versions are not mixed unnoticed. The changelog says what each version changed.
constexpr int kPhysicsVersion = 2;

/// What an agent sees of a configured scenario. The core sets `fidelity` before the scenario's
/// Config is built, which fills in the rest.
struct Interface {
    Fidelity fidelity = Fidelity::kFast;
    /// If not 0, the most steps that an episode can have, as when a trace ends.
    double naturalSteps = 0;
    double usualSteps = 1200;  ///< the default of `episode_steps`
    int longestWarmup = 200;   ///< the default warm-up is a sixth of the episode, up to this
    bool pcap = false;         ///< whether its devices are traced into V2XGYM_PCAP_DIR
    std::string headline = "reward_per_step";  ///< the metric that policies are judged by
    std::vector<std::string> beside;           ///< its costs, which are shown wherever it is
    Cost cost;
    int physics = kPhysicsVersion;  ///< a scenario that uses none of the models may set its own
    /// If the rewards are computed in Python, the `module:class` that does; see bridge/local.py.
    std::string scorer;
    /// Sentences on what was assumed for these settings, which the commands show.
    std::vector<std::string> notes;

    int agents = 1;
    std::string agentName = "agent";
    bool standingAgents = false;  ///< they are not vehicles; one that is away only sits out a step
    int observationSize = 1;      ///< floats for each agent
    float observationLow = 0;
    float observationHigh = 1;
    int actions = 1;  ///< each agent chooses one of these, counted from 0

    std::vector<Metric> metrics;
    int tallySize = 0;
    std::vector<Measurement> measurements;

    MetricId AddMetric(Metric metric) {
        const MetricId id{tallySize};
        tallySize += metric.axis.empty() ? 1 : static_cast<int>(metric.points.size());
        metrics.push_back(std::move(metric));
        return id;
    }

    /// Returns the number by which Scenario::Measure is asked for it.
    int AddMeasurement(Measurement measurement) {
        measurements.push_back(std::move(measurement));
        return static_cast<int>(measurements.size()) - 1;
    }

    /// Declares a measurement that is a table. Returns its index in Episode::tables.
    int AddTable(const std::string& name, const std::string& help,
                 const std::vector<std::string>& columns, int wholeColumns, bool always = false) {
        const std::vector shape{Measurement::kAnyRows, static_cast<int>(columns.size())};
        return AddMeasurement({name, "", help, shape, columns, wholeColumns, always});
    }
};

struct Episode {
    uint64_t seed;
    bool observed;  ///< if not, Observe is never called and nothing need be kept for it
    Tally& tally;   ///< outlives the scenario; cleared when the warm-up ends
    std::span<const int> measurements{};
    std::span<Rows> tables{};  ///< by measurement; they outlive the scenario and empty each step
    int steps = 0;             ///< after which the core truncates the episode

    /// Whether Measure will be asked for it.
    [[nodiscard]] bool Wants(int measurement) const {
        return std::ranges::find(measurements, measurement) != measurements.end();
    }
};

/// One episode of one world. A reset destroys the object and builds another, so no state can leak
/// between episodes. ns-3's Simulator calls act on this world's own clock.
///
/// Besides these methods, a scenario has a nested `Config(Settings&, Interface&)`, which all its
/// worlds share, and a constructor `(const Config&, const Episode&)`; see core/registry.h.
class Scenario {
  public:
    Scenario() = default;
    Scenario(const Scenario&) = delete;
    Scenario& operator=(const Scenario&) = delete;
    virtual ~Scenario() = default;

    /// Applies one valid action for each agent. The clock then runs until the scenario stops it,
    /// after a period with `Simulator::Stop(delay)` or from an event, or until no event is left.
    /// The span stays valid until Conclude returns.
    virtual void Act(std::span<const int64_t> actions) = 0;

    /// The clock has stopped: writes each agent's reward. The core truncates at `episode_steps`.
    virtual Ending Conclude(std::span<double> rewards) = 0;

    /// Writes every agent's observation over zeros.
    virtual void Observe(std::span<float> observations) = 0;

    /// Writes one of the scenario's declared measurements over zeros.
    virtual void Measure(int /*measurement*/, std::span<double> /*values*/) {}

    [[nodiscard]] virtual Presence PresenceOf(int /*agent*/) const { return Presence::kPresent; }

    /// A number for the vehicle in a present agent's place. A change ends the agent's trajectory.
    [[nodiscard]] virtual int OccupantOf(int agent) const { return agent; }

    /// The warm-up is over and the tally is cleared: forgets any counts kept outside it.
    virtual void StartMeasuring() {}

    /// The episode is over: adds the metrics that are not kept step by step. It may run the clock
    /// on, to learn what becomes of unfinished work.
    virtual void Finish() {}
};

}  // namespace v2xgym
