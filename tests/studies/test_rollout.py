import numpy as np
import pytest

from v2xgym.agents.rules import rules_for
from v2xgym.studies.rollout import evaluate
from v2xgym.studies.setup import Setup


@pytest.mark.parametrize(
    ("scenario", "policy"), [("echo", "random"), ("sidelink", "rank"), ("sidelink", "sps")]
)
def test_a_result_does_not_depend_on_the_batch_size(scenario, policy):
    setup, rule = Setup(scenario, {"episode_steps": 60}), rules_for(scenario)[policy]
    alone, uneven, together = (evaluate(setup, rule, range(5), worlds=n).tallies for n in (1, 2, 5))
    assert (alone == uneven).all()
    assert (alone == together).all()
    assert len(np.unique(alone, axis=0)) > 1
