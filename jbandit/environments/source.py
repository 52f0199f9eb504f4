"""What was read from a file, kept with whatever was made of it."""

import dataclasses
from typing import TypeVar

from jbandit.errors import listing

Loaded = TypeVar("Loaded")
_KEY = "_jbandit_source"


@dataclasses.dataclass(frozen=True)
class Source:
    """The facts that show a misread at a glance."""

    file: str
    found: str  # such as "2 arms in 107 rows"
    counts: dict[str, int]
    columns: dict[str, list[str]]  # by what they were used for
    notes: list[str]  # what was skipped or changed

    def __str__(self) -> str:
        used = [f"{use}: {listing(names, 6)}" for use, names in self.columns.items() if names]
        first = "; ".join([f"read {self.file}: {self.found}", *used])
        return "\n  ".join([first, "; ".join(self.notes)] if self.notes else [first])


def attach(loaded: Loaded, source: Source) -> Loaded:
    """It is no field of a reward model, so it neither compiles anew nor defines a problem."""
    vars(loaded)[_KEY] = source
    return loaded


def source_of(loaded: object) -> Source | None:
    return getattr(loaded, _KEY, None)
