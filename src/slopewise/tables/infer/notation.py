"""How a column writes its numbers: the decimal mark, and any unit.

A column's own cells decide its mark. If all are like 1.234, which proves nothing, the other
columns of the fit may confirm a reading. Where they do not, the user is asked.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from slopewise.errors import InputError
from slopewise.tables.infer.cells import number

MONTH = re.compile(r"(0[1-9]|1[0-2])\.(19|20)\d\d")
CHOICES = "1,[2-9]|2,[3-9]|3,[4-9]|4,[5-9]|5,[6-9]"
#: Dates, codes and lists of choices that could pass for numbers.
LOOKALIKE = re.compile(rf"{MONTH.pattern}|(19|20)\d\d\.[01]\d|0\d.*|{CHOICES}")
USUAL = re.compile(r"-?[0-9]+([.,])([0-9]{1,2}|[0-9]{4,})")  # known at a glance


class Notation(NamedTuple):
    mark: str | None = None  # with which the cells were read; None until one has a point or comma
    proven: frozenset[str] = frozenset()
    is_witness: bool = False  # whether its proof says anything about other columns
    doubt: tuple[str, str] | None = None  # a cell that could be read both ways, and the separator
    units: frozenset[str] = frozenset()

    @classmethod
    def of(cls, cells: Iterable[str], sep: str, hint: str | None) -> "Notation":
        """Judge by the first few cells that tell."""
        marked = [cell.strip() for cell in cells if "," in cell or "." in cell]
        if votes := list(islice(filter(None, map(_proven_mark, marked)), 5)):
            mark = max(".,", key=votes.count)
            is_witness = not all(map(LOOKALIKE.fullmatch, marked))
            return cls(mark, frozenset(mark), is_witness)
        doubtful = next((cell for cell in marked if number(cell, ".") is not None), None)
        return cls(hint or customary(sep), doubt=(doubtful, sep)) if doubtful else cls()

    def merged(self, other: "Notation") -> "Notation":
        return Notation(
            self.mark or other.mark,
            self.proven | other.proven,
            self.is_witness or other.is_witness,
            self.doubt or other.doubt,
            self.units | other.units,
        )


def _proven_mark(cell: str) -> str | None:
    if usual := USUAL.fullmatch(cell):
        return usual[1]
    marks = [mark for mark in ".," if number(cell, mark) is not None]
    if len(marks) == 2 and re.search(r"[$£¥元].*,|,.*元", cell):  # These go with a decimal point.
        return "."
    return marks[0] if len(marks) == 1 else None


def customary(sep: str) -> str:
    return "," if sep == ";" else "."


def witnessed(used: Mapping[str, Notation]) -> set[str]:
    """The marks that these columns suggest for the others."""
    return {mark for each in used.values() if each.is_witness for mark in each.proven}


def settle_marks(used: Mapping[str, Notation], fitted: Mapping[str, str] = {}) -> dict[str, str]:
    """The decimal mark of each column that has one. `fitted` holds those that a model has kept."""
    witnesses, marks = witnessed(used), {}
    for name, (mark, proven, _, doubt, units) in used.items():
        if len(units) > 1:
            raise InputError("tables.mixed_units", column=name, units=sorted(units))
        if doubt:
            mark = min(proven) if len(proven) == 1 else _mark(*doubt, witnesses, fitted.get(name))
            if not mark:
                raise InputError("tables.ambiguous_decimal", column=name, text=doubt[0])
        if mark:
            marks[name] = mark
    return marks


def _mark(cell: str, sep: str, witnesses: set[str], fitted: str | None) -> str | None:
    written, custom = "," if "," in cell else ".", customary(sep)
    if fitted and witnesses <= {fitted}:  # unless this file has plainly another custom
        return None if written == custom != fitted and sep in ",;" else fitted
    if witnesses:
        return min(witnesses) if witnesses in ({written}, {custom}) else None
    return "." if sep == "," or (sep != ";" and written == ".") else None
