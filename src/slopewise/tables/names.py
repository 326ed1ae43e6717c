"""A table's column names, and finding a column by a name as the user types it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from slopewise.caching import cached
from slopewise.errors import InputError
from slopewise.tables.infer.cells import fold, tidy


class Header:
    def __init__(self, cells: Sequence[str], is_absent: bool = False) -> None:
        self.cells, self.is_absent = [*cells], is_absent
        self.names = distinct([tidy(cell) or f"column{n}" for n, cell in enumerate(cells, 1)])
        self._exact = {name: column for column, name in enumerate(self.names)}

    def is_unnamed(self, column: int) -> bool:
        return not tidy(self.cells[column])

    def find(self, name: object) -> int | None:
        """A column by its name as typed or, failing that, as loosely as leaves only one."""
        for text in (str(name), f"column{name}")[: 1 + self.is_absent]:
            if text in self._exact:
                return self._exact[text]
        return self._loose.get(_loosely(str(name)))

    @cached
    def _loose(self) -> dict[str, int]:
        counts = Counter(keys := [*map(_loosely, self.names)])
        return {key: column for column, key in enumerate(keys) if counts[key] == 1}

    def require(self, name: object) -> int:
        if (column := self.find(name)) is not None:
            return column
        if nearest := self.nearest(str(name)):
            raise InputError("tables.column_misspelt", column=str(name), nearest=nearest)
        raise InputError("tables.column_unknown", column=str(name), columns=self.names)

    def nearest(self, name: str, cutoff: float = 0.6) -> str | None:
        spelled, wanted = {fold(known): known for known in self.names}, fold(name)
        near = get_close_matches(wanted, spelled, 1, cutoff) or [s for s in spelled if wanted in s]
        return spelled[near[0]] if near else None

    def rejoined(self, names: Iterable[str]) -> list[str]:
        """Mend a list that was cut at the commas inside its names, as `Area, m2` would be."""
        parts, mended = [*map(str, names)], []
        while parts:
            ends = (n for n in range(min(len(parts), 5), 1, -1) if self._is_cut(parts[:n]))
            end = next(ends, 1)
            mended.append(", ".join(parts[:end]))
            del parts[:end]
        return mended

    def _is_cut(self, parts: list[str]) -> bool:
        return self.find(", ".join(parts)) is not None and None in map(self.find, parts)


def distinct(names: list[str]) -> list[str]:
    """Number each repeat of a name: x, x (2), x (3)."""
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            name = f"{name} ({seen[name]})"
        result.append(name)
    return result


def _loosely(name: str) -> str:
    return re.sub("[ _]", "", fold(name))
