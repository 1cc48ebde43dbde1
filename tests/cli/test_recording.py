import csv
import os
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

SHARES = ["prr", "loss_half_duplex", "loss_sensitivity", "loss_noise", "loss_collision"]


def record(v2xgym, line):
    line += " --set episode_steps=10 --set warmup_steps=0 --seed 7 --episodes 2 --json"
    result = v2xgym(f"{line} --packets")
    assert result["metrics"] == v2xgym(line)["metrics"]
    return result, list(csv.DictReader(Path(result["files"][0]).read_text().splitlines()))


@pytest.mark.parametrize("phy", ["ideal", "fast", "full"])
def test_sidelinks_packets_give_its_metrics(v2xgym, phy):
    road = "--preset highway --set vehicles=20 --set retransmissions=1 --set tx_power_dbm=5"
    result, rows = record(v2xgym, f"run sidelink {road} --phy {phy}")
    reach = result["settings"]["range_m"]
    near = Counter(int(row["outcome"]) for row in rows if float(row["distance_m"]) <= reach)
    shares = [near[outcome] / near.total() for outcome in range(5)]
    assert shares == pytest.approx([result["metrics"][name] for name in SHARES])
    assert len({(row["seed"], row["sender"], row["time_s"]) for row in rows}) == 2 * 10 * 20
    assert {row["seed"] for row in rows} == {"7", "8"}
    assert max(row["attempts"] for row in rows) == "2"
    assert any(row["sinr_db"] for row in rows) == (phy != "ideal")


@pytest.mark.parametrize("phy", ["ideal", "fast", "full"])
def test_channel_allocations_packets_give_its_reward(v2xgym, phy):
    result, rows = record(v2xgym, f"run channel-allocation --phy {phy}")
    delivered = sum(row["outcome"] == "0" for row in rows)
    assert 0 < delivered < len(rows)
    assert delivered / 20 == pytest.approx(result["metrics"]["reward_per_step"])
    assert all(19.99 <= float(row["distance_m"]) <= 50.01 for row in rows)
    assert {row["resource"] for row in rows} == {"0", "1"}


def test_an_animation_shows_the_first_episode(v2xgym, monkeypatch):
    monkeypatch.setattr("v2xgym.studies.animation.MAX_FRAMES", 6)
    text = v2xgym("run sidelink --set episode_steps=12 --episodes 2 --animation --out seen")
    assert str(Path("seen/animation.gif").absolute()) in text
    with Image.open("seen/animation.gif") as animation:
        assert (animation.n_frames, animation.size) == (6, (1280, 736))


def test_each_episode_leaves_whole_pcap_files_and_any_scenario_its_packets(v2xgym):
    line = "run offloading --policy edge --phy full --set tasks=2 --episodes 2 --json"
    assert v2xgym(f"{line} --pcap --packets --out kept")["metrics"] == v2xgym(line)["metrics"]
    assert "V2XGYM_PCAP_DIR" not in os.environ
    assert len(Path("kept/packets.csv").read_text().splitlines()) > 4
    for seed in (0, 1):
        content = max((p.read_bytes() for p in Path(f"kept/pcap/seed-{seed}").iterdir()), key=len)
        assert int.from_bytes(content[:4], "little") == 0xA1B2C3D4
        end = 24
        while end < len(content):  # a record's header gives its length at byte 8
            end += 16 + int.from_bytes(content[end + 8 : end + 12], "little")
        assert end == len(content) > 24
    assert "at phy=full" in v2xgym("run offloading --pcap", 2)
