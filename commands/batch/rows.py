"""A file's row in a report, and which rows come first."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from enum import StrEnum
from pathlib import PurePath
from typing import Any

from ..command import FIGURES, Outcome
from ..parser import COMMANDS


class Status(StrEnum):
    FAILED = "failed"
    WAITING = "waiting"
    DONE = "done"


@dataclass
class Row:
    """A file's row. `input` is a real path, and `output` is relative to the report.

    `stamp` detects a changed input. `written` has all outputs that any run made of it, of whatever type, and
    `fingerprints` tell whether those and their side files are still as written. `of_limits` has the figures
    that are held against the file, as multiples of their limits.
    """

    name: str
    input: str
    output: str
    stamp: str
    settings: dict[str, object]
    written: list[str] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)
    status: Status = Status.WAITING
    of_limits: dict[str, float] = field(default_factory=dict)
    outcome: Outcome = field(default_factory=Outcome)

    @property
    def needs_a_look(self) -> bool:
        return self.status is not Status.DONE or self.severity > 1 or bool(self.outcome.warnings)

    @property
    def severity(self) -> float:
        return max(self.of_limits.values(), default=0)

    def finish(self, outcome: Outcome, command: str) -> None:
        self.outcome, self.status = outcome, Status.FAILED if outcome.failure else Status.DONE
        if self.output and not outcome.failure and self.output not in self.written:
            self.written = [*self.written, self.output]
        self.of_limits = {
            name: round(value / FIGURES[name].limit, 3)
            for name, value in outcome.latest.figures.items()
            if name not in COMMANDS[command].cannot_mend
        }

    def to_json(self) -> dict[str, Any]:
        table = asdict(self)
        outcome = table.pop("outcome")
        return {**table, "needs_a_look": self.needs_a_look, **outcome}

    @classmethod
    def from_json(cls, table: dict[str, Any]) -> "Row":
        if any(it.anchor or ".." in it.parts for it in map(PurePath, (table["output"], *table["written"]))):
            raise ValueError("an output is outside its folder")
        table = {"fingerprints": {}, **table}  # The first release kept none.
        outcome = Outcome(**{it.name: table[it.name] for it in fields(Outcome)})
        row = cls(**{it.name: table[it.name] for it in fields(cls) if it.name != "outcome"})
        return replace(row, status=Status(row.status), outcome=outcome)


def ranked(rows: Iterable[Row]) -> list[Row]:
    """Sorts rows worst first: failures, files not reached, and then by the figure most over its limit."""
    order = list(Status)
    return sorted(rows, key=lambda it: (order.index(it.status), not it.needs_a_look, -it.severity, it.name))
