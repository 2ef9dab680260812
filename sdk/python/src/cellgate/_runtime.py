"""The two faces of a runtime: one blocks, and one is awaited."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Generator, Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Generic, Literal, Self, TypedDict, TypeVar, Unpack

from ._link import Link, find_binary
from ._results import Guide, Json, Progress, Reply, Result
from ._shapes import to_json
from ._tools import Tool

PROTOCOL = 1
Mode = Literal["read", "check", "edit", "draft"]
AnyPath = str | os.PathLike[str]
T = TypeVar("T")


class RunOptions(TypedDict, total=False):
    mode: Mode
    """Which tools the cell may call. The default is "edit"."""
    draft: str | None
    input: Any
    """What the script sees as `input`."""
    key: str | None
    """The same request with the same key never runs twice."""
    session: str | None
    timeout_ms: int | None
    """The wall clock. By default there is none."""
    handoff_after_ms: int | None
    """When a validator goes on as a job. By default the cell waits for it."""
    revert_on_failure: bool
    isolate: bool
    dry_run: bool
    brief: bool
    """Leaves logs and detail out of the result, for a model to read."""
    on_progress: Callable[[Progress], object] | None


class Running(Generic[T]):
    """A request that has been sent. Call `result`, or await it."""

    def __init__(self, link: Link, sent: tuple[int, Future[Json]], read: Callable[[Json], T]) -> None:
        self._link, (self._number, self._reply), self._read = link, sent, read

    def cancel(self) -> None:
        """Stops the script. The result still comes, with the receipt of what had happened."""
        self._link.cancel(self._number)

    def result(self) -> T:
        try:
            return self._read(self._reply.result())
        except KeyboardInterrupt:
            self.cancel()
            raise

    def __await__(self) -> Generator[Any, None, T]:
        try:
            return self._read((yield from asyncio.wrap_future(self._reply).__await__()))
        except asyncio.CancelledError:
            self.cancel()
            raise


class _Base:
    def __init__(
        self,
        project: AnyPath | None = None,
        *,
        tools: Iterable[Tool[..., Any]] = (),
        config: AnyPath | None = None,
        state: AnyPath | None = None,
        scopes: Iterable[str] | None = None,
        binary: AnyPath | None = None,
    ) -> None:
        """Starts the host. With no `project`, cells have only `tools`."""
        tools = list(tools)
        self._tools = {it.name: it for it in tools}
        paths = {"project": project, "config": config, "state": state}
        opening = {
            "protocol": PROTOCOL,
            "tools": [it.declaration for it in tools],
            "scopes": None if scopes is None else list(scopes),
            **{name: os.fspath(path) for name, path in paths.items() if path is not None},
        }
        self._link = Link(os.fspath(binary or find_binary()), self._answer)
        try:
            self.root = Path(self._ask("open", opening, dict).result()["root"])
            """What the command line takes as `-C`, to show or settle this runtime's cells."""
        except BaseException:
            self._link.close()
            raise

    @property
    def pid(self) -> int:
        """Of the host process."""
        return self._link.process.pid

    def start(self, source: str, **options: Unpack[RunOptions]) -> Running[Result]:
        """Starts a cell that can be cancelled."""
        listener = options.pop("on_progress", None)
        body = to_json({"source": source, **options})
        return Running(self._link, self._link.request("run", body, listener and self._relay(listener)), Result.of)

    def _ask(self, kind: str, body: Json, read: Callable[[Json], T]) -> Running[T]:
        return Running(self._link, self._link.request(kind, body), read)

    def _call(self, tool: str, arguments: Json | None) -> Running[Reply]:
        return self._ask("call", {"tool": tool, "arguments": to_json(arguments or {})}, Reply.of)

    def _answer(self, request: Json) -> Json:
        return self._tools[request["tool"]].answer(request, self._wait)

    def _wait(self, awaitable: Awaitable[Any]) -> Any:
        return asyncio.run(_awaited(awaitable))

    def _relay(self, listener: Callable[[Progress], object]) -> Callable[[Progress], object]:
        return listener


class Runtime(_Base):
    """Runs cells, from any number of threads. Tools are called on other threads, and no call waits for another."""

    def run(self, source: str, **options: Unpack[RunOptions]) -> Result:
        """Runs a cell. Whatever goes wrong in it is in the result, beside the receipt."""
        return self.start(source, **options).result()

    def call(self, tool: str, arguments: Json | None = None) -> Reply:
        """Calls one tool with no script, such as `undo_cell`, `land_draft` or `observe_jobs`."""
        return self._call(tool, arguments).result()

    def approve(self, cell_id: str, person: str) -> Result:
        """Lets a held cell make its change and go on."""
        return self._ask("approve", {"cell_id": cell_id, "person": person}, Result.of).result()

    def reject(self, cell_id: str, person: str) -> Result:
        """Ends a held cell without its change."""
        return self._ask("reject", {"cell_id": cell_id, "person": person}, Result.of).result()

    def describe(self, mode: Mode = "edit") -> Guide:
        return self._ask("describe", {"mode": mode}, Guide.of).result()

    def close(self) -> None:
        """Stops running scripts, and waits until all is recorded."""
        self._link.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncRuntime(_Base):
    """As `Runtime`. Async tools and `on_progress` run on the event loop from which it was last used."""

    _loop: asyncio.AbstractEventLoop

    def start(self, source: str, **options: Unpack[RunOptions]) -> Running[Result]:
        self._loop = asyncio.get_running_loop()
        return super().start(source, **options)

    async def run(self, source: str, **options: Unpack[RunOptions]) -> Result:
        """Cancelling the task cancels the cell."""
        return await self.start(source, **options)

    async def call(self, tool: str, arguments: Json | None = None) -> Reply:
        self._loop = asyncio.get_running_loop()
        return await self._call(tool, arguments)

    async def approve(self, cell_id: str, person: str) -> Result:
        self._loop = asyncio.get_running_loop()
        return await self._ask("approve", {"cell_id": cell_id, "person": person}, Result.of)

    async def reject(self, cell_id: str, person: str) -> Result:
        return await self._ask("reject", {"cell_id": cell_id, "person": person}, Result.of)

    async def describe(self, mode: Mode = "edit") -> Guide:
        return await self._ask("describe", {"mode": mode}, Guide.of)

    async def close(self) -> None:
        await asyncio.to_thread(self._link.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _wait(self, awaitable: Awaitable[Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(_awaited(awaitable), self._loop).result()

    def _relay(self, listener: Callable[[Progress], object]) -> Callable[[Progress], object]:
        loop = self._loop
        return lambda progress: loop.call_soon_threadsafe(listener, progress)


async def _awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable
