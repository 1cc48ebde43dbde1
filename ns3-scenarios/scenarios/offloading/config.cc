#include "scenarios/offloading/config.h"

#include <algorithm>

namespace v2xgym {

OffloadingConfig::OffloadingConfig(Settings& settings, Interface& interface)
    : completion(interface.AddMetric(
          {"mean_completion_s", "s", "From a task's release to its result", Better::kLower})),
      totalCompletion(interface.AddMetric(
          {"total_completion_s", "s", "The sum over an episode's tasks", Better::kLower})),
      completed(interface.AddMetric({"completed_tasks", "", "Tasks finished in an episode"})),
      offloaded(interface.AddMetric({"offloaded_share", "", "Share that a server finished"})),
      rerun(interface.AddMetric(
          {"rerun_share", "",
           "Share offloaded, but refused, lost or late, and then run on the vehicle",
           Better::kLower})),
      cacheHits(
          interface.AddMetric({"cache_hit_share", "",
                               "Share sent to a server that had their content", Better::kHigher})),
      edge(settings, interface),
      view(settings.Choice("observation", View::kExtended, {"literal", "extended", "options"},
                           "Each unit's free computing and radio; those and the task; or a "
                           "row for each action")),
      reward(settings.Choice("reward", Reward::kDifference, {"difference", "gain", "time"},
                             "Time saved against the other option; that for offloading "
                             "only; or minus the time taken")) {
    const int units = edge.roadside.Units();
    const int vehicles = edge.road.vehicles;
    interface.agentName = "station";
    interface.observationSize = ViewSize(view, edge.roadside);
    interface.observationHigh = kHighestObservation;
    interface.actions = 1 + edge.roadside.choices;
    interface.naturalSteps = std::max(1, edge.workload.tasks);
    interface.longestWarmup = 0;
    interface.headline = "mean_completion_s";
    interface.pcap = edge.fidelity == Fidelity::kFull;
    // ns-3's Wi-Fi offers every frame to every radio.
    const bool cellular = edge.roadside.plan.RadioAt(0).cellular;
    interface.cost.seconds = edge.workload.meanMbit * (cellular ? 1e-3 : 6e-3 + (1e-4 * vehicles));
    interface.cost.lengths = {"episode_steps", "tasks", "duration_s"};

    earned = interface.AddTable("earned",
                                "The step's rewards, each with the step, from 0, that earned it",
                                {"decision", "reward"}, 1, true);
    finished = interface.AddTable(
        "finished", "The tasks that finished in the step; fate is 0 local, 1 offloaded, 2 re-run",
        {"decision", "vehicle", "fate", "completion_s"}, 3);
    instance = interface.AddTable(
        "instance", "At a reset: every task, with its times at phy=ideal; unit is -1 out of range",
        {"vehicle", "unit", "release_s", "local_s", "upload_s", "server_s"}, 2);
    forecast = interface.AddMeasurement(
        {"forecast",
         "s",
         "The next task's completion time by the formulas, for each action",
         {interface.actions}});
    backlog =
        interface.AddMeasurement({"server_backlog", "s", "Each server's accepted work", {units}});
    qos = interface.AddMeasurement(
        {"qos",
         "",
         "Each vehicle's uploads so far: Mbit/s, delay and jitter in ms, share lost",
         {vehicles, 4}});
    position = interface.AddMeasurement({"position", "m", "Each vehicle's x and y", {vehicles, 2}});
    resource = interface.AddMeasurement(
        {"resource", "", "Its nearest unit; -1 out of range, -2 if it is absent", {vehicles}});
    sites = interface.AddMeasurement({"sites", "m", "Each unit's x and y", {units, 2}});
}

}  // namespace v2xgym
