"""render_mode="rgb_array"."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import v2xgym
from v2xgym.envs.picture import HEIGHT, WIDTH, draw


def test_the_three_views_draw_the_same_picture(scenario, closing):
    single, batch, parallel = (
        closing(build(scenario, render_mode="rgb_array"))
        for build in (v2xgym.make, v2xgym.make_vec, v2xgym.parallel_env)
    )
    with pytest.raises(v2xgym.StateError, match="reset"):
        single.render()
    assert set(single.reset(seed=1)[1]) <= {"earned"}  # what is drawn is not reported
    batch.reset(seed=1)
    parallel.reset(seed=1)
    frames = set()
    single.action_space.seed(0)
    for _ in range(8):
        action = single.action_space.sample()
        single.step(action)
        batch.step([action])
        parallel.step(dict(zip(parallel.possible_agents, action, strict=True)))
        frame = single.render()
        assert (frame.shape, frame.dtype) == ((HEIGHT, WIDTH, 3), np.uint8)
        np.testing.assert_equal([*batch.render(), parallel.render()], [frame, frame])
        frames.add(frame.tobytes())
    assert len(frames) > 1


def test_without_a_mode_there_is_no_picture(closing):
    assert closing(v2xgym.make("echo", transport="local")).render() is None


def test_vehicles_stand_where_they_are_in_their_resources_colours():
    frame = draw(
        {
            "position": np.array([[0.0, 0], [128, 128], [0, 128], [128, 0]]),
            "resource": np.array([3.0, 3, 4, 5]),
            "presence": np.array([1.0, 1, 1, 0]),
            "reward": np.zeros(4),
        }
    )
    south_west, north_east, north_west, south_east, middle = (
        tuple(frame[at]) for at in [(308, 12), (12, 628), (12, 12), (308, 628), (160, 320)]
    )
    assert south_west == north_east != north_west
    assert middle == south_east
    assert middle not in (south_west, north_west)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 3000).flatmap(lambda n: arrays(float, (n, 5), elements=st.floats(width=32))))
def test_any_measurements_can_be_drawn(table):
    measured = {"reward": table[:, 0], "presence": 1.0 * (table[:, 1] != 0)}
    for more in ({}, {"position": table[:, 2:4], "resource": table[:, 4]}):
        assert draw(measured | more).shape == (HEIGHT, WIDTH, 3)
