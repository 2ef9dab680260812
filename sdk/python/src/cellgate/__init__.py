"""Runs short JavaScript cells in a sandbox, and gives a truthful receipt for every effect."""

from ._link import Error, HostLost, find_binary
from ._results import Effect, Guide, Progress, Reply, Result, Verdict
from ._runtime import AsyncRuntime, Mode, Running, RunOptions, Runtime
from ._tools import Call, Failed, Kind, NothingHappened, Tool, Unchanged, tool

__all__ = [
    "AsyncRuntime",
    "Call",
    "Effect",
    "Error",
    "Failed",
    "Guide",
    "HostLost",
    "Kind",
    "Mode",
    "NothingHappened",
    "Progress",
    "Reply",
    "Result",
    "RunOptions",
    "Running",
    "Runtime",
    "Tool",
    "Unchanged",
    "Verdict",
    "find_binary",
    "tool",
]
