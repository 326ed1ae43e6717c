"""An equation's right side on rows of data, as a function of its parameters alone."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from slopewise.formula.equation import Equation
from slopewise.formula.expression import Array
from slopewise.formula.guesses import Guesser
from slopewise.formula.tape import Tape

#: For each output, the parameters that the value is differentiated in.
Wanted = tuple[tuple[int, ...], ...]


class Curve:
    """What the engine's `Curve` asks for. Results broadcast to the rows, and may be shared."""

    def __init__(self, equation: Equation, columns: Mapping[str, Array]) -> None:
        self.equation, self.columns, self.names = equation, columns, equation.parameters
        self.linear = list(_linear(equation))
        self._functions: dict[tuple[Wanted, bool], Callable[[Any], list[Any]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Curve, (self.equation, self.columns)  # Its functions cannot be pickled.

    def on(self, rows: Any) -> "Curve":
        return Curve(self.equation, {name: each[rows] for name, each in self.columns.items()})

    def derivatives(self, params: Array, wanted: Wanted, guarded: bool = False) -> list[Any]:
        if (function := self._functions.get((wanted, guarded))) is None:
            tape, outputs = _differentiated(self.equation, wanted, guarded)
            function = tape.function(outputs, self.columns, self.names)
            self._functions[wanted, guarded] = function
        return function(params)

    def guesser(self, given: Mapping[str, float]) -> Guesser:
        return Guesser(self.equation, self.columns, given)


@lru_cache(maxsize=64)
def _differentiated(equation: Equation, wanted: Wanted, guarded: bool) -> tuple[Tape, list[int]]:
    tape = Tape(equation.model.steps)
    outputs: dict[tuple[int, ...], int] = {(): equation.model.output}

    def output(indices: tuple[int, ...]) -> int:
        if indices not in outputs:
            name = equation.parameters[indices[-1]]
            outputs[indices] = tape.derivative(output(indices[:-1]), name, guarded=guarded)
        return outputs[indices]

    return tape, [output(each) for each in wanted]


@lru_cache(maxsize=64)
def _linear(equation: Equation) -> tuple[int, ...]:
    """Parameters whose derivatives depend on none of them."""
    names, linear = equation.parameters, list[int]()
    tape, (_, *slopes) = _differentiated(equation, ((), *zip(range(len(names)))), False)
    for index, slope in enumerate(slopes):
        if tape.names[slope].isdisjoint(names[each] for each in (index, *linear)):
            linear.append(index)
    return tuple(linear)
