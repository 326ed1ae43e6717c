"""An expression: its names, its value and its derivatives."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slopewise.errors import InputError
from slopewise.formula.syntax import Reader
from slopewise.formula.tape import Step, Tape
from slopewise.words import number

Array = NDArray[np.float64]
Values = Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Expression:
    """Where it is undefined, as log(-1) is, its value is NaN or infinite, with no warning."""

    text: str
    #: In order of first appearance.
    names: tuple[str, ...]
    steps: tuple[Step, ...] = field(repr=False)
    output: int = field(repr=False)

    @classmethod
    def read(
        cls, text: str, start: int, end: int, columns: Collection[str], reductions: bool = False
    ) -> "Expression":
        read = Reader(text, start, end, columns, reductions)
        return cls(text[start:end].strip(), tuple(read.names), tuple(read.tape.steps), read.output)

    @property
    def is_name(self) -> bool:
        return len(self.steps) == len(self.names) == 1

    def __call__(self, values: Values) -> Array:
        return self.value_and_derivatives(values, ())[0]

    @np.errstate(all="ignore")
    def value_and_derivatives(
        self, values: Values, names: Sequence[str]
    ) -> tuple[Array, list[Array]]:
        """The value, and its derivative in each of `names`, all of one shape."""
        if unknown := [name for name in self.names if name not in values]:
            raise InputError("formula.unknown_name", name=unknown[0], known=list(values))
        tape = Tape(self.steps)
        outputs = [self.output, *(tape.derivative(self.output, name) for name in names)]
        value, *derivatives = tape.function(outputs, self._arrays(values))(())
        return value, [each + np.zeros(np.shape(value)) for each in derivatives]

    @np.errstate(all="ignore")
    def check(
        self, values: Values, line_of: Callable[[int], int] | None = None, *, finite: bool = True
    ) -> None:
        """Refuse the first row on which some part that needs only these values is undefined.

        Rows that are missing a value pass. Without `finite`, so do infinities such as log(0).
        """
        tape, arrays = Tape(self.steps), self._arrays(values)
        known = [at for at, names in enumerate(tape.names) if names <= arrays.keys()]
        if not any(self.steps[at].arguments for at in known):
            return
        results = dict(zip(known, tape.function(known, arrays)(()), strict=True))
        faults = []
        for position, result in results.items():
            symbol, arguments = self.steps[position]
            is_bad = ~np.isfinite(result) if finite else np.isnan(result)
            if arguments and is_bad.any():
                inputs = np.broadcast_arrays(*(np.atleast_1d(results[each]) for each in arguments))
                for row in np.flatnonzero(is_bad & ~np.isnan(inputs).any(axis=0))[:1]:
                    faults.append((int(row), position, _written(symbol, [x[row] for x in inputs])))
        if faults:
            row, _, step = min(faults)
            if line_of is None:
                raise InputError("formula.undefined_row", text=self.text, operation=step, row=row)
            raise InputError(
                "formula.undefined_line", text=self.text, operation=step, line=line_of(row)
            )

    def _arrays(self, values: Values) -> dict[str, Any]:
        return {name: np.asarray(values[name], np.float64) for name in self.names if name in values}


def parse(text: str, columns: Collection[str] = (), *, reductions: bool = False) -> Expression:
    """Read an expression. `reductions` allows `sum` and `mean`.

    A name in `columns` is taken as it is, be it `pi`, `Sepal.Length` or all of the text `a*b`.
    """
    return Expression.read(text, 0, len(text), columns, reductions)


def _written(symbol: object, arguments: list[float]) -> str:
    if len(arguments) == 1:
        return f"{symbol}({number(arguments[0], 6)})"
    return f" {symbol} ".join(f"({number(x, 6)})" if x < 0 else number(x, 6) for x in arguments)
