"""Stored work: reused when it is the same, never when it is not, and whatever happens to the run."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import xarray as xr

import balance
from balance import kinds
from balance.cluster.local import local_ray
from balance.evaluation import store

GAPS = {"gap": "80:120:10"}
SMALL = {"episodes": 10, "max_steps": 800, "players": "perfect", "workers": 1}
LONG = ("sweep", "--game", "flappy", "--param", "gap", "80:120:10", "--max-steps", 20_000)
LONG += ("--agent", "rppo", "--player", "perfect", "--out", "r.nc")


def reused(params=GAPS, **options):
    return balance.sweep("flappy", params, **SMALL | options).attrs["reused_episodes"]


@pytest.mark.long
def test_a_wider_range_or_more_episodes_plays_only_what_is_missing():
    assert [
        reused(),
        reused(),
        reused(episodes=15),
        reused({"gap": "100:150:10"}, set={"gravity": 0.45}),
    ] == [0, 50, 50, 30]
    grid = {"gravity": [0.45, 0.5], "gap": "70:120:10"}
    mixed, fresh = (
        balance.sweep("flappy", grid, **SMALL | {"episodes": 20, "fresh": fresh}) for fresh in (False, True)
    )
    assert (mixed.attrs["reused_episodes"], fresh.attrs["reused_episodes"]) == (75, 0)
    xr.testing.assert_equal(mixed, fresh)


@pytest.mark.long
def test_nothing_is_reused_after_a_setting_changes():
    changes = [
        {"max_steps": 801},
        {"seed": 1},
        {"agents": "a2c"},
        {"actions": "sampled"},
        {"set": {"gravity": 0.46}},
        {"path": "general", "episodes": 1},
        {"players": "expert"},
    ]
    assert reused() == 0
    assert [change for change in changes if reused(**change)] == []
    assert reused() == 50


@pytest.mark.long
def test_nothing_is_reused_after_the_rules_change(monkeypatch):
    reused()
    monkeypatch.setattr(type(kinds.load("flappy")), "fingerprint", "edited")
    assert reused() == 0


@pytest.mark.long
def test_nothing_is_reused_after_a_file_that_the_game_reads_changes(toy, toys):
    def run():
        result, _ = toy("FromFile", {"level": [1, 2]})
        return result.attrs["reused_episodes"], result["score"].min("episode").values.tolist()

    def edit(name, old, new):
        (toys / name).write_text((toys / name).read_text().replace(old, new))

    for level in (1, 2):
        (toys / f"level{level}.txt").write_text("0")
    assert run() == (0, [10, 10])
    (toys / "notes.txt").write_text("not read by the game")
    assert run() == (12, [10, 10])
    edit("rules.py", "return 0", "return 1")
    assert run() == (0, [20, 20])
    edit("level2.txt", "0", "9")
    count, (first, second) = run()
    assert (count, first, second < 20) == (0, 20, True)
    edit("bot.py", "[0] > rules", "[0] < rules")
    assert run()[1][0] == 10


@pytest.mark.long
def test_clean_deletes_stored_work_and_nothing_else(cli):
    reused(out="runs/r.nc")
    assert json.loads(cli("clean", "--json").out)["bytes"] > 0
    assert sorted(path.name for path in Path("runs").iterdir()) == ["r.html", "r.nc"]
    assert reused() == 0


@pytest.mark.long
@pytest.mark.parametrize("keep", [0, 0.3, 0.95, "flipped"])
def test_a_damaged_chunk_is_played_again(keep):
    whole = balance.sweep("flappy", GAPS, **SMALL)
    chunk = max(store.FOLDER.glob("*/*.npz"), key=lambda path: path.stat().st_size)
    content = bytearray(chunk.read_bytes())
    content[len(content) // 2] ^= 1
    chunk.write_bytes(content if keep == "flipped" else content[: int(keep * len(content))])
    again = balance.sweep("flappy", GAPS, **SMALL)
    assert 0 < again.attrs["reused_episodes"] < 50
    xr.testing.assert_equal(whole, again)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("undisturbed")):
        return balance.sweep("flappy", GAPS, agents="rppo", max_steps=20_000, players="perfect", workers=1)


def wait_until(condition, process):
    while not (found := condition()):
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
    return found


def chunks():
    return len(list(store.FOLDER.glob("*/*.npz")))


def family(process, naming=""):
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [child] if naming in " ".join(child.cmdline()) else []
    return found


def assert_all_end(processes):
    def running():
        with contextlib.suppress(psutil.Error):
            return [
                " ".join(p.cmdline())[:90]
                for p in processes
                if p.is_running() and p.status() != psutil.STATUS_ZOMBIE
            ]
        return ["one that has just ended"]

    deadline = time.monotonic() + 30
    while running() and time.monotonic() < deadline:
        time.sleep(0.2)
    assert running() == []


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_a_run_stopped_again_and_again_ends_as_an_undisturbed_one(spawn, undisturbed):
    def ray_is_starting(process):
        return family(process, "gcs_server")

    def ray_is_playing(process):
        return family(process, "ray::_call")

    def one_more_chunk(before):
        return lambda _: chunks() > before

    def hear_ctrl_c():
        """Whatever runs in a shell's background inherits a deafness to it."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    stops = [
        (signal.SIGKILL, 2, ray_is_starting, -signal.SIGKILL),
        (signal.SIGINT, 2, ray_is_starting, 130),
        (signal.SIGKILL, 1, None, -signal.SIGKILL),
        (signal.SIGINT, 2, None, 130),
        (signal.SIGTERM, 2, ray_is_playing, 143),
    ]
    for number, workers, moment, code in stops:
        ready = moment or one_more_chunk(chunks())
        process = spawn(*LONG, "--workers", workers, preexec_fn=hear_ctrl_c)
        wait_until(lambda: ready(process), process)  # noqa: B023
        children = family(process)
        process.send_signal(number)
        error = process.communicate(timeout=60)[1]
        assert (process.returncode, "Traceback" in error or "***" in error) == (code, False), error
        assert_all_end(children)
        assert not Path("r.nc").exists()
    assert spawn(*LONG, "--workers", 1).wait() == 0
    result = xr.load_dataset("r.nc")
    assert result.attrs["reused_episodes"] >= 3 * 12
    xr.testing.assert_equal(result, undisturbed)


def test_a_killed_worker_costs_nothing(spawn, undisturbed):
    process = spawn(*LONG, "--workers", 2)
    wait_until(lambda: chunks() and family(process, "ray::_call"), process)[0].kill()
    assert process.wait() == 0, process.communicate()
    xr.testing.assert_equal(xr.load_dataset("r.nc"), undisturbed)


def test_a_games_process_does_not_outlive_a_killed_driver(spawn, toys):
    game = f"{toys}/toys.py:Slow"
    process = spawn("sweep", "--game", game, "--param", "noise", "0:9:1", "--agent", "random", "--workers", 1)
    wait_until(chunks, process)
    children = family(process)
    assert family(process, "child.serve")
    process.kill()
    assert_all_end(children)


def test_after_a_full_disk_running_again_gives_the_undisturbed_result(isolated):
    """On a real file system of 32 kB, which is then given room."""
    options = "--param gap 80:120:10 --episodes 400 --max-steps 800 --workers 1 --out r.nc"
    sweep = f"'{sys.executable}' -m balance sweep --game flappy {options}"
    script = (
        "mkdir disk && mount -t tmpfs -o size=32k none disk && cd disk && "
        f"{{ {sweep}; echo $? > ../code; ls > ../left; }} && "
        f"mount -o remount,size=9m . && {sweep} && cp r.nc .."
    )
    done = subprocess.run(
        [isolated[0], "--map-root-user", "--mount", "sh", "-c", script], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert (Path("code").read_text(), Path("left").read_text()) == ("3\n", "runs\n")
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    result = xr.load_dataset("r.nc")
    assert 0 < result.attrs["reused_episodes"] < 2000
    xr.testing.assert_equal(
        result, balance.sweep("flappy", GAPS, **SMALL | {"episodes": 400, "players": None})
    )


def test_two_sweeps_at_once_in_one_folder(spawn, undisturbed):
    processes = [spawn(*LONG[:-2], "--episodes", count, "--workers", 1, "--json") for count in (100, 40)]
    for process, count in zip(processes, (100, 40), strict=True):
        result = xr.load_dataset(json.loads(process.communicate()[0])["result"])
        xr.testing.assert_equal(result, undisturbed.isel(episode=slice(count)))


@pytest.mark.long
def test_ctrl_c_is_not_lost_if_ray_swallows_it_while_starting(monkeypatch):
    def init(**_):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("ray.init", init)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), local_ray(1):
            pass
    finally:
        signal.signal(signal.SIGINT, before)
