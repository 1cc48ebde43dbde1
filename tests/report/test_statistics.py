import numpy as np
import pytest

from v2xgym.report.statistics import MIN_EPISODES, bootstrap, estimate, pool


def tallies(sums, weights=1):
    sums = np.array(sums, float).reshape(len(sums), -1)
    return np.stack([sums, np.broadcast_to(weights, sums.shape)], axis=1)


def test_episodes_are_pooled_by_their_weights():
    assert estimate(tallies([1, 9], [[10], [10 * 9]])).value == pytest.approx([0.1])
    assert estimate(tallies([1, 0], [[1], [3]])).value == pytest.approx([0.25])


@pytest.mark.parametrize("episodes", [MIN_EPISODES, 10, 40])
def test_intervals_cover_the_truth_about_as_often_as_they_claim(episodes):
    _, low, high = estimate(tallies(np.random.default_rng(0).normal(3, 1, (episodes, 1500))))
    assert 0.91 < ((low < 3) & (high > 3)).mean() < 0.97


def test_pairing_removes_what_two_policies_have_in_common():
    traffic = np.random.default_rng(0).normal(0, 100, 20)
    gap = estimate(tallies(traffic + 1), minus=tallies(traffic))
    assert np.concatenate(gap) == pytest.approx([1, 1, 1])


def test_any_statistic_can_be_resampled():
    ours = np.random.default_rng(0).random(20) + 1
    ratio = bootstrap(lambda n: pool(tallies(3 * ours), n) / pool(tallies(ours), n), 20)
    assert np.concatenate(ratio) == pytest.approx([3, 3, 3])


def test_too_little_data_gives_no_number():
    weights = np.ones((MIN_EPISODES, 3))
    weights[0, 1] = weights[:, 2] = 0
    value, low, _ = estimate(tallies(weights, weights))
    assert np.isnan(value).tolist() == [False, False, True]
    assert np.isnan(low).tolist() == [False, True, True]


def test_the_seed_fixes_the_resampling():
    data = tallies(np.random.default_rng(0).random(30))
    assert estimate(data, seed=1).low == estimate(data, seed=1).low != estimate(data, seed=2).low
