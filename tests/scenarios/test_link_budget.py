"""Antennas, the environment's height, packet widths and soft combining, against their formulas."""

import numpy as np
import pytest
from scipy import stats

import v2xgym
from v2xgym import SettingError

STILL_AIR = {"shadowing": False, "fading": False}
NOISE_DBM = -174 + 9 + 10 * np.log10(50 * 180e3)


@pytest.fixture
def sinr_db(parked):
    """Between two parked vehicles, in each of some steps."""

    def measure(metres, steps=1, **settings):
        options = {"trace": parked(0, metres), "measurements": ["sinr"], "transport": "local"}
        with v2xgym.make(
            "sidelink", preset="paper-1", episode_steps=steps, **options, **settings
        ) as env:
            env.reset(seed=0)
            return 10 * np.log10([env.step([0, 1])[4]["sinr"][0, 1] for _ in range(steps)])

    return measure


@pytest.mark.parametrize("phy", ["fast", "full"])
def test_antenna_gain_counts_at_both_ends_and_each_antenna_adds_its_power(sinr_db, phy):
    plain = sinr_db(5, phy=phy, **STILL_AIR)
    gained = sinr_db(5, phy=phy, antenna_gain_dbi=3, rx_antennas=4, **STILL_AIR)
    assert gained - plain == pytest.approx(6 + 10 * np.log10(4), abs=0.01)


def test_several_antennas_fade_independently(sinr_db):
    one, four = (10 ** (sinr_db(5, 4000, rx_antennas=n, shadowing=False) / 10) for n in (1, 4))
    assert four.mean() / one.mean() == pytest.approx(4, rel=0.04)
    assert stats.variation(four) / stats.variation(one) == pytest.approx(1 / 2, abs=0.04)


@pytest.mark.parametrize("phy", ["fast", "full"])
@pytest.mark.parametrize(("given", "effective"), [({}, 0.5), ({"environment_height_m": 0}, 1.5)])
def test_winner_b1_takes_the_environment_off_both_antennas(sinr_db, phy, given, effective):
    loss = 40 * np.log10(200) + 7.56 - 34.6 * np.log10(effective) + 2.7 * np.log10(5.9)
    found = sinr_db(200, phy=phy, path_loss="winner-b1", **given, **STILL_AIR)
    assert found == pytest.approx(23 - loss - NOISE_DBM, abs=0.01)


@pytest.mark.parametrize("preset", ["highway", "urban"])
def test_the_presets_have_3gpps_antennas_and_room_in_one_subchannel(preset):
    settings = v2xgym.describe("sidelink", preset=preset).settings
    assert (settings["antenna_gain_dbi"], settings["rx_antennas"]) == (3, 2)
    assert v2xgym.describe("sidelink", preset=preset, packet_bytes=320).actions == 400
    assert v2xgym.describe("sidelink", preset=preset, mcs=13).actions == 300  # two subchannels


def test_the_cutoff_reaches_as_far_as_sensing_matters():
    def cutoff(**settings):
        return v2xgym.describe("sidelink", **{"preset": "highway"} | settings).settings["cutoff_m"]

    def sci_range(gain_db):
        """Half of the SCIs are decoded at -6.3 dB; beyond 541 m nearly every link is NLOSv."""
        budget = 23 + gain_db - (-174 + 9 + 10 * np.log10(12 * 180e3)) + 6.3
        return 10 ** ((budget - 32.4 - 20 * np.log10(5.9) - 5 + 41) / 35)

    long = {"road_length_m": 20_000}
    assert cutoff(**long) == pytest.approx(sci_range(6 + 3), abs=100)
    assert cutoff(**long, antenna_gain_dbi=0, rx_antennas=1) == pytest.approx(sci_range(0), abs=100)
    assert cutoff(**long, density_per_km=200) == 2000  # 800 vehicles fill the pool twice
    assert (cutoff(), cutoff(road_length_m=3000)) == (1000, 1500)  # half way round
    assert (cutoff(preset="urban"), cutoff(preset="urban", road_length_m=70_000)) == (1000, 1500)
    assert cutoff(cutoff_m=1200) == 1200


@pytest.mark.parametrize("phy", ["fast", "full"])
def test_chase_combining_adds_the_power_of_each_transmission(metrics, parked, phy):
    options = {"trace": parked(0, 5), "resources": 100, "episode_steps": 300, "mcs": 9, "phy": phy}
    options |= {"sps_share": 1, "sps_kind": "mode2", "preset": "paper-1", **STILL_AIR}

    def prr(snr_db, **changes):
        power = snr_db + NOISE_DBM + 32.4 + 20 * np.log10(5 * 5.9)
        return metrics(**options | changes, tx_power_dbm=power)["prr"]

    edge = next(db for db in np.arange(4, 7, 0.1) if prr(db, phy="fast") > 0.5)
    for attempts in (2, 3):
        combined = {"retransmissions": attempts - 1, "soft_combining": "chase"}
        assert prr(edge - 10 * np.log10(attempts) + 0.7, **combined) > 0.9
        assert prr(edge - 10 * np.log10(attempts) - 0.7, **combined) < 0.1
    assert prr(edge - 2, retransmissions=1, soft_combining="none") == 0
    assert prr(edge - 2, retransmissions=1) > 0.9


def test_reevaluation_avoids_reservations_made_after_the_selection(metrics):
    options = {"preset": "highway", "subchannels": 1, "vehicles": 60, "sps_share": 1}
    options |= {"traffic": "aperiodic-1", "retransmissions": 1, "soft_combining": "none"}
    with_it, without = (metrics(**options, sps_reevaluation=flag) for flag in (True, False))
    assert with_it["loss_collision"] < 0.95 * without["loss_collision"]


def test_option_b_gives_each_lane_its_speed_and_a_density_to_match(play):
    options = {"preset": "highway", "vehicle_mix": "option-b", "vehicles": 600, "phy": "ideal"}
    info = play(**options, episode_steps=1, measurements=["position", "velocity"])[1][0][3]
    lanes = (info["position"][:, 1] // 4).astype(int)
    km_per_hour = np.array([80, 100, 140, -40, -30, -20])
    assert 3.6 * info["velocity"][:, 0] == pytest.approx(km_per_hour[lanes])
    density = 1 / (6.6 + 2 * np.abs(km_per_hour) / 3.6)
    assert np.bincount(lanes) == pytest.approx(600 * density / density.sum(), abs=1)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"sps_t1_slots": 4}, "up to 3"),
        ({"sps_t1_slots": 3, "sps_t2_slots": 2}, "window is empty"),
        ({"vehicle_mix": "option-b", "lanes": 2}, "use vehicle_mix=mixed"),
        ({"preset": "mode4-reference", "soft_combining": "ir"}, "Use chase or none"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(settings, words):
    with pytest.raises(SettingError, match=words):
        v2xgym.describe("sidelink", **{"preset": "highway"} | settings)
