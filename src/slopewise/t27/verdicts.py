"""Run one check, clause by clause, and say how it went."""

from dataclasses import dataclass
from enum import StrEnum

from slopewise.t27 import typed
from slopewise.t27.checker.assertions import asserting, is_trivial
from slopewise.t27.runtime.machine import Frame, Machine, Routine, run, too_deep
from slopewise.t27.runtime.statements import sides
from slopewise.t27.source import RunError, Span, SpecError, printable
from slopewise.t27.syntax import tree
from slopewise.t27.values import show


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    VACUOUS = "vacuous"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class Clause:
    """A clause that was reached, with what it bound or compared: `("x", "1.5")`."""

    line: int
    text: str
    values: list[tuple[str, str]]
    held: bool | None  # None unless it is an assertion that came to an answer


@dataclass(frozen=True)
class CheckResult:
    kind: str  # test or invariant
    name: str
    line: int
    verdict: Verdict
    clauses: list[Clause]
    error: SpecError | None  # None only for a pass

    def to_dict(self, lang: str = "en") -> dict[str, object]:
        clauses = [vars(c) | {"values": [list(pair) for pair in c.values]} for c in self.clauses]
        error = self.error and self.error.to_dict(lang)
        return vars(self) | {"verdict": self.verdict.value, "clauses": clauses, "error": error}


def run_check(check: tree.Check, routine: Routine, machine: Machine) -> CheckResult:
    clauses: list[Clause] = []
    error: SpecError | None = None
    try:
        _run(routine, machine, clauses)
    except SpecError as raised:
        error = raised.with_traceback(None)
    if isinstance(error, RunError):
        verdict = Verdict.FAIL
    elif error and not _asserts_only_trivially(check):
        verdict = Verdict.UNSUPPORTED
    elif error or not (0 in machine.asserted or (machine.asserted and _delegates(check))):
        verdict, error = Verdict.VACUOUS, SpecError("t27.check.vacuous", check.at)
    else:
        verdict = Verdict.PASS
    return CheckResult(check.kind, check.name, check.at.line, verdict, clauses, error)


def _run(routine: Routine, machine: Machine, clauses: list[Clause]) -> None:
    if routine.function.problem:
        raise routine.function.problem
    frame = machine.frame(routine, [])
    for node, instruction in zip(routine.function.body, routine.body, strict=False):
        is_assertion = isinstance(node, typed.Assert)
        try:
            leave = run([instruction], frame)
        except RecursionError:
            raise too_deep(node.at) from None
        except SpecError as error:
            was_false = (
                is_assertion and machine.depth == 0 and error.key.startswith("t27.run.false")
            )
            values = _values(node, frame) if was_false else []
            clauses.append(
                Clause(node.at.line, _text(node.at), values, False if was_false else None)
            )
            raise
        clauses.append(
            Clause(node.at.line, _text(node.at), _values(node, frame), is_assertion or None)
        )
        if leave:
            return


def _asserts_only_trivially(check: tree.Check) -> bool:
    """Such a check would prove nothing even if all that it calls were there."""
    assertions = [node for node in tree.statements_in(check.clauses) if asserting(node)]
    return bool(assertions) and all(map(is_trivial, assertions))


def _delegates(check: tree.Check) -> bool:
    """Whether a check leaves its asserting to a helper, as in `test t { check_all(); }`.

    Otherwise an assertion in a function only guards that function, and proves nothing here.
    """
    statements = tree.statements_in(check.clauses)
    calls = [node for node in statements if isinstance(node, tree.Call)]
    return bool(calls) and not any(map(asserting, statements))


def _values(node: typed.Statement, frame: Frame) -> list[tuple[str, str]]:
    variables = []
    match node:
        case typed.Assert():
            return [(_text(at), shown) for at, shown in sides(node, frame)]
        case typed.Declare():
            variables = [node.variable, *_written_by(node.value)]
        case typed.Assign():
            variables = _holding(node.target)
        case typed.Evaluate():
            variables = _written_by(node.value)
    return [(variable.name, show(frame[variable.slot], variable.type)) for variable in variables]


def _written_by(call: typed.Expression) -> list[typed.Variable]:
    """The variables that a call is lent for writing."""
    if not isinstance(call, typed.Call):
        return []
    pairs = zip(call.function.parameters, call.arguments, strict=True)
    lent = [given for taken, given in pairs if taken.is_writable_view]
    return [variable for view in lent for variable in _holding(view)]


def _holding(place: typed.Expression) -> list[typed.Variable]:
    while isinstance(place, typed.Element | typed.MakeView | typed.Unwrap):
        place = place.base
    return [place.variable] if isinstance(place, typed.Local) else []


def _text(at: Span) -> str:
    return printable(" ".join(at.text.split()))
