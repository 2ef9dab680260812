"""The host process, and one line of JSON for each message to and from it."""

import contextlib
import contextvars
import importlib.metadata
import itertools
import json
import logging
import os
import queue
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import IO, NamedTuple, cast

from ._results import Json, Progress
from ._tools import raised

_log = logging.getLogger("cellgate")


class Error(Exception):
    """The request was refused, and nothing ran."""


class HostLost(Exception):
    """The host ended before it answered, so the cell may have had effects."""

    def __init__(self) -> None:
        super().__init__(
            "the cellgate process ended before it answered, and the cell may have had effects; "
            "open a new runtime and repeat the request with its key, which says what happened and runs nothing twice"
        )


def find_binary() -> str:
    """The path in CELLGATE_BINARY, or else that of the binary which came with this package."""
    if chosen := os.environ.get("CELLGATE_BINARY"):
        return chosen
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("cellgate") or []:
            if file.name == "cellgate" and os.path.isfile(path := str(file.locate())):
                return os.path.normpath(path)
    raise Error("this package was installed without its binary; set CELLGATE_BINARY to one")


_Calls = queue.SimpleQueue[tuple[int, Json] | None]
"""For one thread to make, until it gets None."""


class _Awaited(NamedTuple):
    reply: Future[Json]
    on_progress: Callable[[Progress], object] | None


class Link:
    def __init__(self, binary: str, answer: Callable[[Json], Json]) -> None:
        # In a session of its own, Ctrl-C reaches it only as a cancellation from here.
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([binary, "embed"], stdin=pipe, stdout=pipe, start_new_session=True)
        self._input, self._output = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self._answer, self._ids = answer, itertools.count(1)
        self._awaited: dict[int, _Awaited] = {}
        self._has_ended = False
        self._idle_threads: list[_Calls] = []
        self._state_lock, self._write_lock = threading.Lock(), threading.Lock()
        self._reader = threading.Thread(target=self._read, name="cellgate", daemon=True)
        self._reader.start()

    def request(
        self, kind: str, body: Json, on_progress: Callable[[Progress], object] | None = None
    ) -> tuple[int, Future[Json]]:
        number, reply = next(self._ids), Future[Json]()
        line = _encode({"id": number, "type": kind, "body": body, "progress": on_progress is not None})
        # Only the host can say how a request ended, so nothing here may cancel this future.
        reply.set_running_or_notify_cancel()
        with self._state_lock:
            if self._has_ended:
                raise Error("this runtime has closed or lost its process; open a new one")
            self._awaited[number] = _Awaited(reply, on_progress)
        self._write(line)
        return number, reply

    def cancel(self, number: int) -> None:
        self._write(_encode({"id": number, "type": "cancel"}))

    def close(self) -> None:
        """Waits until the host has drained and recorded every cell."""
        with self._state_lock:
            self._has_ended = True
        # A forked child may hold the pipe open, so the signal says it too.
        with self._write_lock, contextlib.suppress(OSError):
            self._input.close()
        self.process.terminate()
        self.process.wait()
        self._reader.join()

    def _write(self, line: bytes) -> None:
        # If the host has gone, the reader tells everyone who waits.
        with self._write_lock, contextlib.suppress(OSError, ValueError):
            self._input.write(line)
            self._input.flush()

    def _read(self) -> None:
        try:
            with self._output:
                for line in self._output:
                    if line.endswith(b"\n"):
                        self._hear(json.loads(line))
        finally:
            with self._state_lock:
                self._has_ended = True
                for calls in self._idle_threads:
                    calls.put(None)
            for awaited in self._awaited.values():
                awaited.reply.set_exception(HostLost())

    def _hear(self, message: Json) -> None:
        number, kind, body = message["id"], message["type"], message["body"]
        if kind == "tool":
            self._free_thread().put((number, body))
        elif number not in self._awaited:
            _log.debug("nobody awaits %s", message)
        elif kind == "result":
            self._awaited.pop(number).reply.set_result(body)
        elif kind == "error":
            self._awaited.pop(number).reply.set_exception(Error(body["message"]))
        elif kind == "progress" and (on_progress := self._awaited[number].on_progress):
            try:
                on_progress(Progress(body["command"], body["line"]))
            except Exception:
                _log.exception("on_progress raised")

    def _free_thread(self) -> _Calls:
        """No call may wait for another, and starting a thread takes as long as a small cell."""
        with self._state_lock:
            if self._idle_threads:
                return self._idle_threads.pop()
        calls = _Calls()
        threading.Thread(target=self._call_tools, args=(calls,), name="cellgate tool", daemon=True).start()
        return calls

    def _call_tools(self, calls: _Calls) -> None:
        for number, request in iter(calls.get, None):
            try:
                line = _encode(
                    {"id": number, "type": "answer", "body": contextvars.Context().run(self._answer, request)}
                )
            except Exception as error:
                line = _encode({"id": number, "type": "answer", "body": raised(error)})
            with self._state_lock:
                if self._has_ended:
                    calls.put(None)
                else:
                    self._idle_threads.append(calls)
            self._write(line)


def _encode(message: Json) -> bytes:
    return json.dumps(message, allow_nan=False, separators=(",", ":")).encode() + b"\n"
