"""The installed Python module. scripts/test-package runs these in a fresh environment."""

import subprocess
import sys
from pathlib import Path

import pytest
import rtau

CHECKOUT = Path(__file__).parents[2]
SCRIPT = """
import asyncio, rtau

@rtau.timer
def step():
    with rtau.timer("inner"):
        raise ValueError

@rtau.timer("numbers")
def numbers():
    assert (yield 1) == "sent"
    try:
        yield 2
    except KeyError:
        return "caught"

@rtau.timer
async def task(result):
    await asyncio.sleep(0)
    return result

async def both():
    return await asyncio.gather(task(1), task(2))

for _ in range(3):
    try:
        step()
    except ValueError:
        rtau.event("failures", 2)
source = numbers()
with rtau.timer("caller"):
    assert (next(source), source.send("sent")) == (1, 2)
try:
    source.throw(KeyError)
except StopIteration as end:
    rtau.metadata("result", end.value)
assert asyncio.run(both()) == [1, 2]
"""


def run(directory, *command):
    outcome = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=60, check=False)
    assert (outcome.returncode, outcome.stderr) == (0, "")


def test_timers_nest_and_suspended_code_holds_none_open(tmp_path):
    run(tmp_path, "rtau", "run", "--no-sample", sys.executable, "-c", SCRIPT)
    loaded = rtau.load(tmp_path)
    assert {path[1:]: calls for path, calls in zip(loaded.paths["path"], loaded.paths["calls"])} == {
        (): 1,
        ("step",): 3,
        ("step", "inner"): 3,
        ("caller",): 1,
        ("caller", "numbers"): 2,
        ("numbers",): 1,
        ("task",): 4,
    }
    assert loaded.paths["exclusive"].sum() == pytest.approx(loaded.timers["exclusive"].sum(), abs=1e-9)
    assert loaded.events.set_index("name").loc["failures", ["count", "mean"]].tolist() == [3, 2]
    assert loaded.metadata.set_index("key").loc["result", "value"] == "caught"


def test_without_rtau_run_the_program_is_the_same_and_writes_nothing(tmp_path):
    run(tmp_path, sys.executable, "-c", SCRIPT)
    assert list(tmp_path.iterdir()) == []


def test_sampled_functions_are_rows_that_add_up_to_the_run(tmp_path):
    script = "import time\ndef spin():\n    while time.process_time() < 0.5: sum(range(999))\nspin()"
    (tmp_path / "spin.py").write_text(script)
    run(tmp_path, "rtau", "run", sys.executable, "spin.py")
    timers = rtau.load(tmp_path).timers
    assert timers["exclusive"].sum() == pytest.approx(timers["inclusive"].max(), abs=1e-9)
    assert timers.loc[timers["exclusive"].idxmax(), ["name", "kind"]].tolist() == ["spin", "function"]
    run(tmp_path, sys.executable, CHECKOUT / "examples/plot_run.py", ".", "run.png")
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


def test_a_directory_without_profiles_gives_the_commands_message(tmp_path):
    with pytest.raises(rtau.Error, match="no profiles here"):
        rtau.load(tmp_path)
