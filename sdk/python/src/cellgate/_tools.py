"""Functions as tools. This only reports how a function ended, and the host decides what that proves."""

import functools
import inspect
import logging
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, ParamSpec, TypeVar

from ._results import Json
from ._shapes import Field, Shapes, to_json

Kind = Literal["read", "mutation", "outside_mutation", "validator"]
P = ParamSpec("P")
R = TypeVar("R")

_log = logging.getLogger("cellgate")


class NothingHappened(Exception):
    """Raise it only where you know that the call had no effect at all."""


class Failed(Exception):
    """The call has ended, and failed. The script gets `output` beside the message."""

    def __init__(self, message: str, output: Any = None) -> None:
        super().__init__(message)
        self.output = output


@dataclass(frozen=True)
class Unchanged:
    """Return it from a mutation that succeeded and had nothing to change."""

    output: Any = None


@dataclass(frozen=True)
class Call:
    """A parameter of this type is filled in by cellgate, and is hidden from the script."""

    cell_id: str
    ordinal: int
    """With `cell_id` it makes a key that no other call in a cell has."""
    root: Path
    """The folder to work in: the project, or the private copy of a dry run or a draft."""


class Tool(Generic[P, R]):
    """A function that cells can call. Python can still call it too."""

    def __init__(self, function: Callable[P, R], kind: Kind, name: str | None = None) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function, self.kind, self.name = function, kind, name or function.__name__
        hints = typing.get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters.values()
        if any(it.kind not in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY) for it in parameters):
            raise TypeError(f"a script passes arguments by name, so {self.name} cannot have *, ** or / parameters")
        fields = [Field(it.name, hints.get(it.name, Any), it.default is it.empty) for it in parameters]
        self._call_parameters = [it.name for it in fields if it.hint is Call]
        shapes = Shapes()
        self._arguments = shapes.of_fields([it for it in fields if it.hint is not Call], dict)
        self.declaration: Json = {
            "name": self.name,
            "kind": kind,
            "description": inspect.getdoc(function) or "",
            "input_schema": shapes.as_root(self._arguments),
            "output_schema": _output_schema(hints.get("return", Any)),
        }

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def answer(self, request: Json, wait: Callable[[Awaitable[Any]], Any]) -> Json:
        try:
            arguments = self._arguments.build(request["arguments"])
        except Exception as fault:
            return {"ending": "bad_arguments", "message": str(fault)}
        call = Call(request["cell_id"], request["ordinal"], Path(request["root"]))
        function: Callable[..., Any] = self.function
        try:
            output = function(**arguments, **dict.fromkeys(self._call_parameters, call))
            output = wait(output) if inspect.isawaitable(output) else output
        except NothingHappened as refusal:
            return {"ending": "nothing_happened", "message": str(refusal)}
        except Failed as failure:
            return {"ending": "failed", "message": str(failure), "output": to_json(failure.output)}
        except BaseException as error:
            _log.warning("the tool %s raised", self.name, exc_info=True)
            return raised(error)
        if isinstance(output, Unchanged):
            return {"ending": "returned", "output": to_json(output.output), "unchanged": True}
        return {"ending": "returned", "output": to_json(output)}


def raised(error: BaseException) -> Json:
    return {"ending": "raised", "message": f"{type(error).__name__}: {error}"}


def _output_schema(hint: Any) -> Json:
    """It only informs the model, so a type that cannot be described is no obstacle."""
    shapes = Shapes()
    try:
        return shapes.as_root(shapes.of(hint))
    except TypeError:
        return {}


def tool(*, kind: Kind, name: str | None = None) -> Callable[[Callable[P, R]], Tool[P, R]]:
    """Makes a tool of a function, sync or async. Its hints give the schemas, and its docstring the description."""
    return lambda function: Tool(function, kind, name)
