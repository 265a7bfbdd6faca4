"""Timers for programs under `rtau run`, and runs as pandas data frames."""

from rtau._run import Error, Run, load
from rtau._timers import event, metadata, timer

__all__ = ["Error", "Run", "event", "load", "metadata", "timer"]
