"""Random values for a formula's parameters, at the scales that their places in it suggest.

The argument of `exp` should vary by about 1 over the rows, so in `exp(-k*t)` the rate is about 1
over the range of t. The terms of a sum should be comparable, so in `x - m` the centre lies among
the values of x. Such wishes pass down from the result to the parameters. Every scale comes from
the data, so a change of units changes the guesses to match.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from slopewise.formula.equation import Equation
from slopewise.formula.expression import Array
from slopewise.formula.rules import RULES
from slopewise.formula.tape import Tape

PROBE_ROWS = 24
PERIODIC = ("sin", "cos", "tan")


class Wish(NamedTuple):
    """What a step should come to. Each field holds one entry for each guess, or one for all."""

    value: Any
    #: Whether the sign matters too. If not, parameters are mostly taken to be positive.
    signed: Any = False
    #: Whether `value` is the step's range over the rows, and not its size on one of them.
    is_range: Any = False


class Guesser:
    def __init__(
        self, equation: Equation, columns: Mapping[str, Array], given: Mapping[str, float]
    ) -> None:
        self.tape, self.output = Tape(equation.model.steps), equation.model.output
        self.names, self.given = equation.parameters, given
        rows = max(map(len, columns.values()), default=1)
        ends = [end(each) for each in columns.values() for end in (np.argmin, np.argmax)]
        probes = [*np.linspace(0, rows - 1, min(rows, PROBE_ROWS)).astype(int), *ends]
        self.columns = {name: each[probes][None] for name, each in columns.items()}
        #: The steps that are arguments of sin, cos or tan, and depend on parameters.
        self.phases = [
            step.arguments[0]
            for step, names in zip(self.tape.steps, self.tape.names, strict=True)
            if step.symbol in PERIODIC and not names.isdisjoint(self.names)
        ]
        self.periodic = bool(self.phases)
        if self.periodic:
            #: Half a turn from row to row. Faster waves look just like slower ones.
            self.nyquist = np.pi * max(map(_intervals, columns.values()), default=1.0)
            self._phases = self.tape.function(self.phases, self.columns, self.names)

    def draw(self, random: np.random.Generator, count: int, size: float) -> Array:
        """`count` guesses, one in each column, for predictions of about `size`."""
        self.random, self.count = random, count
        self.known: dict[str, Any] = self.columns | {
            name: np.full((1, 1), value) for name, value in self.given.items()
        }
        self._settle(self.output, Wish(size * self._log_uniform(0.3, 3)))
        guesses = np.array([np.broadcast_to(self.known[name][:, 0], count) for name in self.names])
        return np.where(np.isfinite(guesses), guesses, 1.0)

    def aliased(self, params: Array) -> Any:
        """Which of the guesses hold a wave that is too fast for the rows to show."""
        if not self.periodic:
            return np.False_
        sweeps = [np.ptp(phase, axis=-1) for phase in self._phases(params[..., None])]
        return np.max(np.broadcast_arrays(*sweeps), axis=0) > self.nyquist

    def _settle(self, position: int, wish: Wish | None) -> Array:
        """Choose the parameters that this step still lacks. Returns its values: guesses by rows."""
        symbol, arguments = self.tape.steps[position]
        if not isinstance(symbol, str):
            return np.full((1, 1), symbol)
        if not arguments:
            if symbol not in self.known:
                value, signed, _ = wish or Wish(self._log_uniform(0.1, 10))
                self.known[symbol] = np.where(signed, value, np.abs(value) * self._signs())
            return np.asarray(self.known[symbol])
        if not self._is_open(position):
            values = [self._settle(each, None) for each in arguments]
        elif len(arguments) == 1:
            values = [self._settle(arguments[0], self._for_argument(symbol, wish))]
        elif symbol == "^":
            values = self._power(arguments[0], arguments[1], wish)
        else:
            values = self._pair(symbol, arguments, wish)
        return np.asarray(RULES[symbol].value(*values))

    def _for_argument(self, function: str, wish: Wish | None) -> Wish | None:
        if function in PERIODIC:
            evenly = self.nyquist * self.random.random((self.count, 1))
            sweep = np.where(self._chance(0.7), self._log_uniform(1, self.nyquist), evenly)
            return Wish(sweep, is_range=True)
        if function in ("exp", "tanh", "sigmoid", "arctan"):
            return self._moderate()
        if wish is None:
            return None
        if function == "log" or function == "log10":
            power = wish.value * (1 if function == "log" else np.log(10))
            return Wish(np.where(wish.signed, np.exp(power), self._log_uniform(0.1, 10)))
        value = {"negative": -wish.value, "sqrt": wish.value**2}.get(function, wish.value)
        return wish._replace(value=value)

    def _power(self, base: int, exponent: int, wish: Wish | None) -> list[Array]:
        if self._varies(exponent):  # As in 10^(a*x) or r^t: an exponential.
            if not self._is_open(base):
                return [self._settle(base, None), self._settle(exponent, self._moderate())]
            v = self._settle(exponent, self._moderate())
            growth = self._moderate()
            rate = growth.value * self._signs(0.5) / self._size(v, growth.is_range)
            return [self._settle(base, Wish(np.exp(rate), True)), v]
        v = self._settle(exponent, Wish(self._log_uniform(0.2, 5)))
        if wish is None:  # A bare ratio such as x/k is then about 1.
            wish = Wish(self._log_uniform(0.1, 10))
        return [self._settle(base, Wish(np.abs(wish.value) ** (1 / v), False, wish.is_range)), v]

    def _pair(self, symbol: str, arguments: tuple[int, ...], wish: Wish | None) -> list[Array]:
        """Settle one side of a sum or product, and then the other to suit it."""
        ranks = [self._rank(each) for each in arguments]
        swap = ranks[1] > ranks[0] if ranks[0] != ranks[1] else self.random.random() < 0.5
        lacks = [self.tape.names[each] - self.known.keys() for each in arguments]
        shares = bool(lacks[0] & lacks[1]) and self.random.random() < 0.3
        swap ^= shares  # A parameter on both sides may take its scale from either.
        first, second = arguments[::-1] if swap else arguments
        if symbol in "+-":
            u = self._settle(first, wish)
            wish = self._for_term(u, second, 1 if symbol == "-" else -1)
        else:
            u = self._settle(first, wish if shares and not (swap and symbol == "/") else None)
            if wish is not None:
                size = self._size(u, wish.is_range)
                if symbol == "*":
                    value = wish.value / size
                else:
                    value = wish.value * size if swap else size / wish.value
                wish = Wish(value, wish.signed, wish.is_range & (u.shape[1] == 1))
        v = self._settle(second, wish)
        return [v, u] if swap else [u, v]

    def _for_term(self, u: Array, term: int, cancelling: int) -> Wish:
        """A term of about the size of `u`, or a constant that cancels `u` near one of the rows."""
        comparable = np.abs(self._size(u, False)) * self._log_uniform(0.01, 100)
        if self._varies(term) or u.shape[1] == 1:
            return Wish(comparable, False, self._chance(0.3))
        shift = self._size(u, True) * self._log_uniform(0.01, 3) * self._signs(0.5)
        cancels = self._chance(0.6)
        centre = self._size(u, False) + shift
        return Wish(np.where(cancels, cancelling * centre, comparable), cancels)

    def _rank(self, position: int) -> tuple[bool, bool, bool]:
        """Sides with no choice left go first, then those that find a scale of their own."""
        inner = [at for at in self.tape.needed([position]) if self._is_open(at)]
        has_scale = any(
            self.tape.steps[at].symbol not in ("*", "/", "negative") and self._varies(at)
            for at in inner
        )
        return not inner, has_scale, self._varies(position)

    def _size(self, u: Array, is_range: Any) -> Array:
        """For each guess, the range of `u`, or its value on a random row where it has one."""
        u = np.broadcast_to(np.where(np.isfinite(u), u, np.nan), (self.count, u.shape[1]))
        spread = (np.fmax.reduce(u, axis=1) - np.fmin.reduce(u, axis=1))[:, None]
        on_row = np.take_along_axis(u, self.random.integers(u.shape[1], size=(self.count, 1)), 1)
        return np.where((is_range | ~(np.abs(on_row) > 0)) & (spread > 0), spread, on_row)

    def _is_open(self, position: int) -> bool:
        return not self.tape.names[position] <= self.known.keys()

    def _varies(self, position: int) -> bool:
        return not self.tape.names[position].isdisjoint(self.columns)

    def _moderate(self) -> Wish:
        """A range of a few units, or of hundreds for a narrow peak or a sharp step."""
        is_range = self._chance(0.7)
        value = np.where(is_range, self._log_uniform(0.2, 1000), self._log_uniform(0.1, 10))
        return Wish(value, False, is_range)

    def _log_uniform(self, low: float, high: float) -> Array:
        return np.asarray(low * (high / low) ** self.random.random((self.count, 1)))

    def _chance(self, probability: float) -> Any:
        return self.random.random((self.count, 1)) < probability

    def _signs(self, positive: float = 0.75) -> Array:
        return np.where(self._chance(positive), 1.0, -1.0)


def _intervals(column: Array) -> float:
    """How many of its usual gaps a column's range holds."""
    gaps = np.diff(np.unique(column))
    return float(gaps.sum() / np.median(gaps)) if len(gaps) else 1.0
