"""A large street grid, where far senders in other streets count only as mean interference."""

import numpy as np
import pytest

import v2xgym
from v2xgym import SettingError

CITY = {"preset": "urban", "road_length_m": 33_467}  # 7 by 7 blocks


def nlos_cutoff(**settings):
    return v2xgym.describe("sidelink", **CITY | settings).settings["nlos_cutoff_m"]


def test_the_default_follows_the_link_budget_and_the_density():
    budget = 23 + 6 - (-174 + 9 + 10 * np.log10(12 * 180e3)) + 6.3 + 3  # half of the SCIs
    sci_range = 10 ** ((budget - 36.85 - 18.9 * np.log10(5.9)) / 30)
    assert nlos_cutoff(density_per_km=5) == pytest.approx(sci_range, abs=25)
    assert sci_range > nlos_cutoff(density_per_km=60) > nlos_cutoff() > 150
    assert nlos_cutoff(tx_power_dbm=10) < nlos_cutoff() < nlos_cutoff(tx_power_dbm=33)
    assert nlos_cutoff(range_m=590) == 600


def test_a_small_grid_and_a_given_cutoff_leave_nothing_out():
    assert nlos_cutoff(road_length_m=6147) == 1000
    assert nlos_cutoff(cutoff_m=2000) == 2000
    assert nlos_cutoff(nlos_cutoff_m=9000) == 1500


def test_it_cannot_be_less_than_the_range():
    with pytest.raises(SettingError, match="Raise nlos_cutoff_m"):
        nlos_cutoff(nlos_cutoff_m=100)


@pytest.mark.parametrize("sps_share", [0, 1])
def test_it_changes_little(metrics, sps_share):
    options = CITY | {"sps_share": sps_share, "episode_steps": 24 if sps_share else 3}
    usual, all_pairs = metrics(**options), metrics(**options, nlos_cutoff_m=1500)
    assert usual["prr"] == pytest.approx(all_pairs["prr"], abs=0.01)
    for metres, prr in usual["prr_by_distance"].items():
        assert prr == pytest.approx(all_pairs["prr_by_distance"][metres], abs=0.02)


def test_the_curve_and_the_packets_end_where_they_stop_being_complete(play):
    options = CITY | {"vehicles": 300, "episode_steps": 1, "measurements": ["packets"]}
    short, whole = (play(**options, nlos_cutoff_m=metres)[1][-1][3] for metres in (400, 1500))
    assert short["metrics"]["prr_by_distance"][-1]["distance_m"] == 390
    distances = np.array(whole["packets"])[:, -2]
    assert len(short["packets"]) == np.count_nonzero(distances <= 400) < len(distances)
