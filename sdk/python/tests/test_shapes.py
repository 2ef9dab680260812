import dataclasses
import datetime
import enum
import json
from typing import Annotated, Literal, NotRequired, TypedDict

import pydantic
import pytest

import cellgate


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Point:
    x: float
    colour: Colour = Colour.RED


class Note(TypedDict):
    on: datetime.date
    tags: NotRequired[set[str]]


class Tree(pydantic.BaseModel):
    children: list["Tree"] = []


def run_with(hint, source):
    received = []

    def echo(value):
        received.append(value)
        return value

    echo.__annotations__ = {"value": hint, "return": hint}
    with cellgate.Runtime(tools=[cellgate.Tool(echo, "outside_mutation")]) as runtime:
        assert "echo(" in runtime.describe().declarations
        return runtime.run(f"return (await tools.echo({{value: {source}}})).output"), received


@pytest.mark.parametrize(
    ("hint", "written", "value"),
    [
        (float, 1, 1.0),
        (int, str(2**63 + 1), 2**63 + 1),
        (float | int, str(2**60 + 1), 2**60 + 1),
        (Annotated[str | None, "A name."], None, None),
        (Literal["a", 2], 2, 2),
        (list[Point] | str, [{"x": 1.5, "colour": "red"}], [Point(1.5)]),
        (dict[str, tuple[int, str]], {"a": [1, "b"]}, {"a": (1, "b")}),
        (Note, {"on": "2026-01-02"}, {"on": datetime.date(2026, 1, 2)}),
        (Tree, {"children": [{"children": []}]}, Tree(children=[Tree()])),
    ],
)
def test_a_value_arrives_as_its_hint_says_and_goes_back_as_it_came(hint, written, value):
    done, received = run_with(hint, json.dumps(written))
    assert (received, type(received[0]), done.result) == ([value], type(value), written)


@pytest.mark.parametrize(
    ("hint", "source"),
    [
        (int, "1.5"),
        (int, "true"),
        (int, "2 ** 60"),
        (Point, "{x: 1, y: 2}"),
        (Note, "{on: 'soon'}"),
        (Colour, "'blue'"),
    ],
)
def test_what_does_not_fit_never_reaches_the_function(hint, source):
    done, received = run_with(hint, source)
    assert (received, done.verdict, done.receipt) == ([], "failed", [])
    assert "bad arguments for echo" in done.error


def test_a_parameter_with_no_json_form_is_refused_at_once():
    with pytest.raises(TypeError, match="no JSON form"):

        @cellgate.tool(kind="read")
        def read(data: bytes): ...
