"""Measures the shipped sidelink and channel-allocation policies for docs/beyond/.

Usage: python benchmarks/beyond_radio.py [highway] [sizes] [urban] [trace] [fair] [power]
All of them take about 8 minutes on one core. `trace` needs the sumo extra.
"""

import itertools
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from v2xgym.agents.policy import Policy
from v2xgym.report.tables import format_estimate
from v2xgym.studies.policies import find_source
from v2xgym.studies.rollout import evaluate
from v2xgym.studies.setup import Setup

FIRST_SEED = 5000  # everything was tuned on seeds 100 to 131
TUNED_SPS = {"sps_kind": "mode4", "sps_keep_probability": 0.7}
FIXED_POWERS_DBM = {"margin": (14, 11, 8), "pretrained-fixed-power": (23, 20, 17)}
"""Around the power that gives each the V2I rate of pretrained-power."""


def run(scenario, policy, episodes, **settings):
    if isinstance(policy, str):
        policy = find_source(policy, scenario).policy
    seeds = range(FIRST_SEED, FIRST_SEED + episodes)
    return evaluate(Setup(scenario, settings), policy, seeds, workers=1, worlds=_worlds(settings))


def _worlds(settings):
    return 1 if settings["phy"] == "full" or "range_m" in settings else 32


def paired(statistic, *evaluations):
    """A statistic of the episodes' mean metrics, with a 95% interval from resampling the seeds."""
    episodes = len(evaluations[0].seeds)
    generator = np.random.default_rng(0)
    samples = [np.arange(episodes), *generator.integers(episodes, size=(2000, episodes))]
    found = [statistic(*(_metrics(each, sample) for each in evaluations)) for sample in samples]
    return format_estimate(found[0], *np.quantile(found[1:], [0.025, 0.975]))


def _metrics(evaluation, sample):
    sums, weights = evaluation.tallies[sample].sum(axis=0)
    columns = evaluation.setup.interface.columns
    return lambda name: (sums[columns[name]] / weights[columns[name]]).item()


def compare_sidelink(title, episodes, **settings):
    settings = {"preset": "highway", "range_m": 150, "warmup_steps": 50} | settings
    found = {
        "pretrained": run("sidelink", "pretrained", episodes, **settings),
        "clearest": run("sidelink", "clearest", episodes, **settings),
        "tuned sps": run("sidelink", "sps", episodes, **settings | TUNED_SPS),
        "sps": run("sidelink", "sps", episodes, **settings),
    }
    ours = found["pretrained"]
    print(f"\n{title}, {settings['phy']}, {episodes} episodes")
    for name, each in found.items():
        loss = paired(lambda m: 100 * (1 - m("prr")), each)
        ratio = paired(lambda a, b: (1 - a("prr")) / (1 - b("prr")), ours, each)
        gap = paired(lambda a, b: 1000 * (a("pir_s") - b("pir_s")), ours, each)
        noise = 100 * each.metrics["loss_noise"]
        print(f"{name}: loss {loss}% ({noise:.2f} by noise); pretrained over it {ratio}, {gap} ms")


def highway():
    compare_sidelink("highway", 6, phy="full", episode_steps=200)


def sizes():
    compare_sidelink("300 vehicles", 5, phy="fast", episode_steps=100, vehicles=300)
    compare_sidelink("100 resources", 5, phy="fast", episode_steps=150, subchannels=1)


def urban():
    compare_sidelink("urban", 5, phy="fast", preset="urban", episode_steps=100)


def trace():
    with tempfile.TemporaryDirectory() as folder:
        compare_sidelink("SUMO", 5, phy="full", trace=str(sumo_grid(Path(folder))))


def sumo_grid(folder):
    """10 s of 150 cars that brake, turn and queue at the lights of 3 by 3 blocks of 250 m."""
    generator, cars = random.Random(0), []
    for number in range(150):
        places = [(generator.randrange(4), generator.randrange(4))]
        while len(places) < 8:
            x, y = places[-1]
            near = [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
            onward = [p for p in near if 0 <= min(p) <= max(p) < 4 and p not in places[-2:]]
            places.append(generator.choice(onward))
        edges = [a + b for a, b in itertools.pairwise(f"{'ABCD'[x]}{y}" for x, y in places)]
        cars.append(
            f'<vehicle id="{number}" depart="0" departPos="random_free" departLane="random">'
            f'<route edges="{" ".join(edges)}"/></vehicle>'
        )
    (folder / "cars.xml").write_text(f"<routes>{''.join(cars)}</routes>")
    commands = [
        "netgenerate --grid --grid.number 4 --grid.length 250 -L 2 -j traffic_light -o net.xml",
        "sumo -n net.xml -r cars.xml --end 40 --step-length 0.1 --device.fcd.begin 30 "
        "--fcd-output grid.fcd.xml --xml-validation never",
    ]
    for command in commands:
        program, *arguments = command.split()
        found = shutil.which(program) or sys.exit(f"{program} is missing: pip install '.[sumo]'")
        subprocess.run([found, *arguments], cwd=folder, check=True, capture_output=True)
    return folder / "grid.fcd.xml"


def _central(interface, seeds):
    """The agents take turns to switch to their best action, as true gains show it."""
    channels, turns = int(interface.settings["channels"]), itertools.count()
    actions = np.tile(1 + np.arange(interface.agents) % channels, (len(seeds), 1))

    def act(observations, info):
        agent = next(turns) % interface.agents
        actions[:, agent] = info["hindsight"][:, agent].argmin(axis=1)
        return actions.copy()

    return act


CENTRAL = Policy(_central, measurements=("hindsight",), observes=False)


def fair():
    runs = [("ideal", 16, 5200), ("full", 8, 2200)]
    for (phy, episodes, steps), preset in itertools.product(runs, ["paper", "crowded"]):
        settings = {"preset": preset, "phy": phy, "episode_steps": steps}
        print(f"\n{preset}, {phy}, {episodes} episodes")
        policies = {name: name for name in ("pretrained", "take-turns", "round-robin")}
        for name, policy in (policies | ({"central": CENTRAL} if phy == "full" else {})).items():
            found = run("channel-allocation", policy, episodes, **settings)
            rate, jain = (format_estimate(*found.scalar(m)) for m in ("success_rate", "jain_index"))
            print(f"{name}: reward over channels {rate}, Jain {jain}")


def power(episodes=24, phy="full"):
    settings = {"preset": "power", "phy": phy, "episode_steps": 200, "warmup_steps": 100}

    def play(policy, **changes):
        return run("channel-allocation", policy, episodes, **settings | changes)

    def gain(ours, *fixed):
        """Over the fixed powers' deliveries, interpolated to our V2I rate."""
        rates, deliveries = zip(
            *sorted((m("v2i_rate_mbps"), m("success_rate")) for m in fixed), strict=True
        )
        theirs = np.interp(ours("v2i_rate_mbps"), rates, deliveries)  # flat past the ends
        return 100 * (ours("success_rate") / theirs - 1)

    def show(name, found):
        deliveries = paired(lambda m: 6 * m("success_rate"), found)
        print(f"{name}: {deliveries} a slot, {paired(lambda m: m('v2i_rate_mbps'), found)} Mbit/s")
        return found

    print(f"\npower, {phy}, {episodes} episodes")
    ours = show("pretrained-power", play("pretrained-power"))
    for name, powers in FIXED_POWERS_DBM.items():
        fixed = [
            show(f"{name} at {dbm} dBm", play(name, power_levels=1, tx_power_dbm=dbm))
            for dbm in powers
        ]
        print(f"gain over {name}: {paired(gain, ours, *fixed)}%")
    central = show("central, at fast", play(CENTRAL, phy="fast", v2i_reward=0.015))
    fixed = [
        play(CENTRAL, phy="fast", v2i_reward=0.015, power_levels=1, tx_power_dbm=dbm)
        for dbm in (23, 17, 11)
    ]
    print(f"its gain over itself at a fixed power: {paired(gain, central, *fixed)}%")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (highway, sizes, urban, trace, fair, power)}
    for name in sys.argv[1:] or parts:
        parts[name]()
