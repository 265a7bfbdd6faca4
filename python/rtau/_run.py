"""Reads a run through `rtau export`, so that it means just what it does to the command."""

from __future__ import annotations

import json
import math
import os
import shutil
import subprocess
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

Json = dict[str, Any]

_ROOT = ".TAU application"
_THREAD = ["rank", "context", "thread"]
_NUMBERS = ["kind", "metric", "calls", "exclusive", "inclusive"]
_STATISTICS = ["count", "min", "max", "mean"]


class Error(Exception):
    """The command could not read the run. The message is its own."""


@dataclass(frozen=True, repr=False)
class Run:
    """One run. Every frame starts with the columns `rank`, `context` and `thread`. Times are in seconds."""

    timers: pandas.DataFrame
    """A row for each thread, metric and timer or sampled function. A thread's `exclusive` values add up to its whole."""
    paths: pandas.DataFrame
    """The same time again, by call path. `path` is a tuple of names, outermost first."""
    events: pandas.DataFrame
    """A row for each thread and event, such as the size of messages."""
    metadata: pandas.DataFrame
    """A row for each thread and key."""
    caveats: list[str]
    """What a reader of the numbers should know."""


def load(path: str | os.PathLike[str] = ".", *, keep_going: bool = False) -> Run:
    """Read whatever `rtau report` reads: a directory, an archive, `DATABASE:TRIAL`, or an earlier run such as `@-1`.

    With `keep_going`, damaged files are left out. Absent or damaged files, and files of several runs, give a warning.
    """
    try:
        import pandas
    except ImportError as error:
        raise ImportError("rtau.load needs pandas: pip install pandas") from error

    options = ["--format", "json", "--functions", *(["--keep-going"] if keep_going else [])]
    export = subprocess.run([_command(), "export", *options, "--", path], capture_output=True, check=False)
    if export.returncode != 0:
        raise Error(export.stderr.decode(errors="replace").strip())
    run: Json = json.loads(export.stdout)
    for caveat in run["caveats"]:
        if caveat["kind"] != "note":
            warnings.warn(caveat["text"], stacklevel=2)

    def frame(part: str, names: list[str], kinds: set[str]) -> pandas.DataFrame:
        return pandas.DataFrame(_rows(run, part, names, kinds), columns=_THREAD + names + _NUMBERS)

    events = [[*_id(it), row["name"], *(row[name] for name in _STATISTICS)] for it in run["threads"] for row in it["events"]]
    pairs = [[*_id(it), *pair] for it in run["threads"] for pair in it["metadata"].items() if pair[0] != "rtau Row Data"]
    for thread in run["threads"]:
        # The root has only a flat row. A profile that has other timers but no paths was made without them.
        if thread["paths"] or len(thread["timers"]) == 1:
            thread["paths"][:0] = [{**row, "frames": [_ROOT]} for row in thread["timers"] if row["name"] == _ROOT]
    paths = frame("paths", ["frames"], {"timer", "function", "library"}).rename(columns={"frames": "path"})
    paths["path"] = paths["path"].map(tuple)
    timers = frame("timers", ["name", "file", "line"], {"timer", "function"})
    # A sampled function has a file, but no single line.
    timers["line"] = timers["line"].mask(timers["line"] == 0).astype("Int64")
    return Run(
        timers=timers,
        paths=paths,
        events=pandas.DataFrame(events, columns=[*_THREAD, "name", *_STATISTICS]),
        metadata=pandas.DataFrame(pairs, columns=[*_THREAD, "key", "value"]),
        caveats=[caveat["text"] for caveat in run["caveats"]],
    )


def _id(thread: Json) -> list[int]:
    return [thread[name] for name in _THREAD]


def _rows(run: Json, part: str, names: list[str], kinds: set[str]) -> Iterator[list[Any]]:
    for thread in run["threads"]:
        for row in (row for row in thread[part] if row["kind"] in kinds):
            # Samples do not count calls.
            calls = row["calls"] if row["kind"] == "timer" else math.nan
            for metric, exclusive, inclusive in zip(run["metrics"], row["exclusive"], row["inclusive"]):
                unit = 1e6 if metric["unit"] == "microseconds" else 1
                numbers = [row["kind"], metric["name"], calls, exclusive / unit, inclusive / unit]
                yield [*_id(thread), *(row[name] for name in names), *numbers]


def _command() -> str:
    """The command that was installed with this module, in an environment that need not be active."""
    beside = [str(prefix / "bin") for prefix in Path(__file__).resolve().parents[1:5]]
    found = shutil.which("rtau", path=os.pathsep.join([*beside, os.environ.get("PATH", "")]))
    if found is None:
        raise Error("the rtau command is not on PATH")
    return found
