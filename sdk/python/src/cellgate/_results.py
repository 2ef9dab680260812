"""What the host gives back. Each keeps the whole message in `raw`, so a field that is added later is not lost."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

Json = dict[str, Any]
Verdict = Literal["ok", "failed", "pending", "stale", "unknown"]


class Effect(TypedDict):
    """One effect that started."""

    ordinal: int
    tool: str
    outcome: Literal["known_result", "job_handoff", "outcome_unknown"]
    success: NotRequired[bool]
    state_changed: NotRequired[bool]
    in_draft: NotRequired[bool]
    source_state: NotRequired[Json]
    job_id: NotRequired[str]
    continuation: NotRequired[Json]


@dataclass(frozen=True)
class Result:
    """How a cell ended. Go by `verdict`."""

    verdict: Verdict
    result: Any
    """What the script returned."""
    content: list[str]
    """What it printed."""
    receipt: list[Effect]
    error: str | None
    cell_id: str | None
    """None if the request was refused before a cell began."""
    refused: list[Json]
    warnings: list[str]
    approval: Json | None
    """The change that waits for a person."""
    draft: Json | None
    replayed: bool
    """The key had been used, so this is the first run's result."""
    raw: Json = field(repr=False)

    @classmethod
    def of(cls, raw: Json) -> "Result":
        output = raw["output"]
        return cls(
            verdict=output["verdict"],
            result=output.get("result"),
            content=output.get("content", []),
            receipt=output.get("effect_receipt", {}).get("children", []),
            error=raw.get("error"),
            cell_id=output.get("cell_id"),
            refused=output.get("refused", []),
            warnings=output.get("warnings", []),
            approval=output.get("approval"),
            draft=output.get("draft"),
            replayed=output.get("replayed", False),
            raw=raw,
        )


@dataclass(frozen=True)
class Reply:
    """One tool's answer to a direct call."""

    success: bool
    output: Any
    error: str | None
    raw: Json = field(repr=False)

    @classmethod
    def of(cls, raw: Json) -> "Reply":
        return cls(raw["success"], raw["output"], raw.get("error"), raw)


@dataclass(frozen=True)
class Guide:
    """What to tell a model."""

    description: str
    """For the tool that runs cells."""
    declarations: str
    """TypeScript for every tool that a cell can call."""
    warnings: list[str]

    @classmethod
    def of(cls, raw: Json) -> "Guide":
        return cls(raw["description"], raw["declarations"], raw["warnings"])


@dataclass(frozen=True)
class Progress:
    """The latest line of a validator or a command."""

    command: str
    line: str
