"""The sidelink scenario against a plain Python rendering of the study's rules."""

import itertools
import math

import numpy as np
import pytest

WATCH = ["position", "velocity", "resource", "reward"]


def paper_rewards(x, actions, farthest_pair):
    widest = max(x) - min(x)
    rewards = []
    for action in actions:
        users = [x[i] for i, other in enumerate(actions) if other == action]
        apart = abs(users[0] - users[-1])
        spared = len(users) == 2 and (apart == widest if farthest_pair else apart > 250)
        rewards.append(1 if len(users) == 1 else 0 if spared else -len(users))
    return rewards


def receptions(x, actions):
    """(sender, listener) in slot order: each listener decodes the nearest sender in range."""
    for slot in sorted(set(actions)):
        senders = [i for i, action in enumerate(actions) if action == slot]
        for listener in set(range(len(x))) - set(senders):
            nearest = min(senders, key=lambda sender: abs(x[sender] - x[listener]))
            if abs(x[nearest] - x[listener]) <= 250:
                yield nearest, listener


def offsets(table, owner_x, step, view, length):
    for stamp, heard, x, speed in table.values():
        if view == "tracked":
            yield (x + speed * 0.1 * (step - stamp)) % length - owner_x
        elif step - heard < 20:
            yield x - owner_x


@pytest.mark.parametrize("view", ["paper", "tracked"])
@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "paper-1"},
        {"preset": "paper-4"},
        {"preset": "paper-3", "road_length_m": 1500},  # so that neighbours are lost, and age
        {"preset": "paper-3", "road_length_m": 1500, "relayed_entries": 0},
    ],
    ids=str,
)
def test_tables_observations_rewards_and_metrics_follow_the_study(play, view, settings):
    interface, steps = play(
        phy="ideal",
        observation=view,
        episode_steps=400,
        warmup_steps=0,
        measurements=WATCH,
        **settings,
    )
    count, given = interface.agents, interface.settings
    tables = [{} for _ in range(count)]
    delivered = neighbours = wrong = 0
    sent, together, spells = steps[1][0] / 1000 - 0.1, {}, []
    for step, (before, (action, observation, total, info)) in enumerate(itertools.pairwise(steps)):
        x, speed = before[3]["position"][:, 0], before[3]["velocity"][:, 0]
        rewards = paper_rewards(x, action.tolist(), given["farthest_pair"])
        assert info["reward"].tolist() == rewards
        assert total == sum(rewards)

        near = {
            (a, b) for a, b in itertools.permutations(range(count), 2) if abs(x[a] - x[b]) <= 250
        }
        neighbours += len(near)
        earlier, sent = sent, step / 10 + action / 1000
        spells += [together.pop(link) for link in together.keys() - near]
        for link in near:
            together.setdefault(link, [0, 0])[0] += sent[link[0]] - earlier[link[0]]
        for sender, listener in receptions(x, action.tolist()):
            delivered += 1
            together[sender, listener][1] += 1
            relayed = tables[sender] if given["relayed_entries"] else {}
            message = relayed | {sender: (step, step, x[sender], speed[sender])}
            for subject, (stamp, _, *motion) in message.items():
                if subject != listener and stamp > tables[listener].get(subject, (-1,))[0]:
                    tables[listener][subject] = (stamp, step, *motion)

        assert (observation[:, :-20] == np.eye(interface.actions)[action]).all()
        for owner, table in enumerate(tables):
            seen = offsets(
                table, info["position"][owner, 0], step + 1, view, given["road_length_m"]
            )
            counts, _ = np.histogram(list(seen), bins=20, range=(-500, 500))
            wrong += not np.allclose(observation[owner, -20:], counts / max(1, counts.sum()))
    assert wrong <= 1  # single precision may put a vehicle on the other side of a bin's edge
    assert info["metrics"]["prr"] == pytest.approx(delivered / neighbours)
    seconds, received = np.transpose([*spells, *together.values()])
    pir = np.average(seconds / np.maximum(received, 1), weights=seconds)
    assert info["metrics"]["pir_s"] == pytest.approx(pir)


def test_a_pool_is_observed_as_a_slot_and_a_subchannel(play):
    interface, steps = play(preset="highway", vehicles=30, episode_steps=3)
    action, observation, _, _ = steps[-1]
    assert (interface.actions, interface.observation_size) == (400, 100 + 4 + 20)
    assert (observation[:, :100] == np.eye(100)[action // 4]).all()
    assert (observation[:, 100:104] == np.eye(4)[action % 4]).all()


def test_large_tables_see_the_true_neighbours_across_the_seam(play):
    """With clear channels and constant speeds, `tracked` is the truth."""
    _, steps = play(
        preset="highway",
        vehicles=120,
        phy="ideal",
        range_m=900,
        observation="tracked",
        episode_steps=120,
        measurements=["position"],
    )
    _, observation, _, info = steps[-1]
    offset = info["position"][None] - info["position"][:, None]
    offset[..., 0] = (offset[..., 0] + 1000) % 2000 - 1000
    signed = np.copysign(np.linalg.norm(offset, axis=-1), offset[..., 0])
    for owner, row in enumerate(signed):
        counts, _ = np.histogram(np.delete(row, owner), bins=20, range=(-500, 500))
        assert observation[owner, -20:] == pytest.approx(counts / counts.sum())


def test_a_bounded_message_relays_its_nearest_entries(play, parked):
    """Vehicle 0 hears only vehicle 1, whose nearest neighbour is vehicle 2."""
    options = {"trace": parked(0, 220, 310, 460), "phy": "ideal", "episode_steps": 60}
    for relayed, bins in [(0, [14]), (1, [14, 16]), (3, [14, 16, 19])]:
        observation = play(preset="paper-1", relayed_entries=relayed, **options)[1][-1][1]
        assert np.flatnonzero(observation[0, -20:]).tolist() == bins


def test_the_prr_reward_is_each_vehicles_share_of_neighbours(play, parked):
    _, steps = play(
        trace=parked(0, 100, 210, 5000),
        phy="ideal",
        reward="prr",
        episode_steps=40,
        measurements=["reward"],
    )
    for action, _, _, info in steps[1:]:
        senders = [sender for sender, _ in receptions([0, 100, 210], action[:3].tolist())]
        assert info["reward"].tolist() == [senders.count(i) / 2 for i in range(3)] + [1]


def test_settling_counts_the_steps_before_ten_calm_ones(play):
    _, steps = play(preset="paper-2", sps_share=1, episode_steps=900, measurements=["reward"])
    calm = [info["reward"].min() >= 0 for *_, info in steps[1:]]
    expected = next(step for step in range(len(calm)) if all(calm[step : step + 10]))
    assert 0 < steps[-1][3]["metrics"]["settling_steps"] == expected


def test_the_studys_sps_moves_as_often_as_its_counter_and_keep_probability_say(play):
    _, steps = play(preset="paper-3", sps_share=1, episode_steps=20_000, measurements=["resource"])
    used = np.array([info["resource"] for *_, info in steps])
    holds = np.concatenate([np.diff(np.flatnonzero(np.diff(column))) for column in used.T])
    assert holds.min() == 5
    assert holds.mean() == pytest.approx(10 / 0.2, abs=4 * holds.std() / math.sqrt(len(holds)))


def test_the_studys_sps_moves_to_a_quiet_resource(metrics):
    options = {"preset": "paper-2", "phy": "ideal", "resources": 20, "episode_steps": 5000}
    assert metrics(**options)["loss_half_duplex"] == pytest.approx(1 / 20, rel=0.1)
    assert metrics(**options, sps_share=1)["loss_half_duplex"] < 0.1 / 20
