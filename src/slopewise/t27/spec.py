"""A loaded spec: run its checks, and call its functions."""

from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any

from slopewise.t27 import limits, typed
from slopewise.t27.checker.expressions import require_arguments
from slopewise.t27.checker.modules import Program
from slopewise.t27.checker.statements import Statements
from slopewise.t27.runtime import host
from slopewise.t27.runtime.machine import Machine, Routine
from slopewise.t27.runtime.statements import Compiler
from slopewise.t27.runtime.tracing import Recorder, Step, TracingCompiler
from slopewise.t27.source import Source, Span, SpecError
from slopewise.t27.syntax import tree
from slopewise.t27.syntax.outline import read_expression
from slopewise.t27.types import VOID, Slice
from slopewise.t27.values import View, show
from slopewise.t27.verdicts import CheckResult, run_check

Folder = str | PathLike[str] | None


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: dict[str, str]  # name to type, with aliases spelt out
    result: str
    line: int

    def __str__(self) -> str:
        parameters = ", ".join(f"{name}: {kind}" for name, kind in self.parameters.items())
        return f"fn {self.name}({parameters}) -> {self.result}"


@dataclass(frozen=True)
class Evaluation:
    """How a call with typed-in arguments went. Values are text, as t27 would spell them."""

    result: str | None  # None after an error, and for a void function
    written: dict[str, str]  # each writable view, after the call
    error: SpecError | None
    steps: list[Step] = field(default_factory=list)
    truncated: bool = False  # the call went on past the last recorded step


def load(path: str | PathLike[str], root: Folder = None) -> "Spec":
    """Read a spec from a file. Its imports are looked for under `root`."""
    return Spec(Source.read(Path(path)), root, Path(path))


def loads(text: str, name: str = "spec.t27", root: Folder = None) -> "Spec":
    """Read a spec from text; errors will give `name` as its file."""
    return Spec(Source.of(text, name), root)


class Spec:
    """Every check and call starts from fresh module state, so threads may share a spec."""

    def __init__(self, source: Source, root: Folder, file: Path | None = None) -> None:
        self.source = source
        self._program = Program(source, None if root is None else Path(root), file)
        self._plain, self._tracing, self._compiling = Compiler(), TracingCompiler(), Lock()
        main = self._program.main
        for name in main.declared:
            with suppress(SpecError):  # the module remembers it
                main.item(name)
        self._checks = [(c, self._checked(c)) for c in main.tree.checks if c.kind != "bench"]
        self._program.check_bodies()
        items = {name: main.meanings[name] for name in main.declared}
        self._functions = {n: f for n, f in items.items() if isinstance(f, typed.Function)}
        faults = [f.problem if isinstance(f, typed.Function) else f for f in items.values()]
        errors = [fault for fault in faults if isinstance(fault, SpecError)]

        self.name = main.tree.name
        self.benches = [check.name for check in main.tree.checks if check.kind == "bench"]
        self.functions = {name: _signature(name, f) for name, f in self._functions.items()}
        #: Declarations that cannot run. A check that reaches one is unsupported.
        self.problems = _in_order([e for e in errors if e.key != "t27.check.stub"])
        self.warnings = _in_order([w for w in self._program.warnings if w.at.source is source])

    def check(self) -> list[CheckResult]:
        """Run every test and invariant, in the order written."""
        results, spent = [], 0
        for check, function in self._checks:
            machine = Machine(limits.STEPS if spent < limits.FILE_STEPS else limits.LATE_STEPS)
            results.append(run_check(check, self._compiled(function, self._plain), machine))
            spent += machine.budget - max(machine.steps, 0)
        return results

    def call(self, name: str, *arguments: Any) -> Any:
        """Call a function with Python values. A writable view is copied back if all goes well."""
        function = self._function(name, arguments)
        at, pairs = function.at, list(zip(function.parameters, arguments, strict=True))
        values = [_from_python(argument, parameter, at) for parameter, argument in pairs]
        elements = sum(value.length for value in values if isinstance(value, View))
        machine = Machine(limits.STEPS + limits.STEPS_PER_INPUT * elements)
        returned = machine.call(self._compiled(function, self._plain), values, at)
        result = host.to_python(returned, function.result, machine, at)
        changes = [
            (argument, host.to_python(value, parameter.type, machine, at))
            for (parameter, argument), value in zip(pairs, values, strict=True)
            if parameter.is_writable_view and value.length
        ]
        for argument, contents in changes:
            argument[:] = contents
        return result

    def evaluate(self, name: str, *arguments: str, trace: bool = False) -> Evaluation:
        """Call a function with arguments typed as t27 expressions, such as `"[1.5, 2]"`.

        Unlike in a spec, `1/2` is a half.

        A bad argument raises, with its parameter's name as the path. A fault inside the call is
        part of the answer, so that the steps that led to it can be seen.
        """
        function = self._function(name, arguments)
        compiler = self._tracing if trace else self._plain
        machine, at = Recorder(), function.at
        pairs = zip(function.parameters, arguments, strict=True)
        values = [self._typed_in(text, parameter, machine) for parameter, text in pairs]
        machine.recording, result, error = trace, None, None
        try:
            returned = machine.call(self._compiled(function, compiler), values, at)
            result = None if function.result is VOID else show(returned, function.result)
        except SpecError as raised:
            error = raised.with_traceback(None)
        given = zip(function.parameters, values, strict=True)
        written = {p.name: show(value, p.type) for p, value in given if p.is_writable_view}
        return Evaluation(result, written, error, machine.trace, machine.truncated)

    def length(self, name: str, parameter: str, text: str) -> int | None:
        """The number of elements in an argument typed for `evaluate`; None if it is no view."""
        variable = next(p for p in self._functions[name].parameters if p.name == parameter)
        value = self._typed_in(text, variable, Machine(limits.STEPS))
        return value.length if isinstance(value, View) else None

    def _checked(self, check: tree.Check) -> typed.Function:
        function = typed.Function(check.at, check.name, check.kind, problem=check.unreadable)
        Statements(self._program.main, function).body(check.clauses)
        return function

    def _compiled(self, function: typed.Function, compiler: Compiler) -> Routine:
        with self._compiling:
            return compiler.compile(function)

    def _function(self, name: str, arguments: tuple[object, ...]) -> typed.Function:
        if name not in self._functions:
            if name in self._program.main.declared:
                self._program.main.item(name)  # raises if its declaration is at fault
            raise SpecError("t27.call.unknown", self.source.start, name=name)
        function = self._functions[name]
        require_arguments(function.at, name, len(function.parameters), arguments)
        return function

    def _typed_in(self, text: str, parameter: typed.Variable, machine: Machine) -> Any:
        node = read_expression(Source.of(text, parameter.name))
        function = typed.Function(node.at, parameter.name, "argument", result=parameter.type)
        with self._compiling:
            Statements(self._program.main, function).body([tree.Return(node.at, node)])
            self._program.check_bodies()
            routine = self._plain.compile(function)
            del self._plain.routines[function]
        return machine.call(routine, [], node.at)


def _signature(name: str, function: typed.Function) -> Signature:
    parameters = {parameter.name: str(parameter.type) for parameter in function.parameters}
    return Signature(name, parameters, str(function.result), function.at.line)


def _in_order(errors: list[SpecError]) -> list[SpecError]:
    """Each error once, though several declarations may depend on the one at fault."""
    return sorted({e.at: e for e in errors}.values(), key=lambda e: (e.at.path, e.at.start))


def _from_python(argument: Any, parameter: typed.Variable, at: Span) -> Any:
    name, kind = parameter.name, parameter.type
    if isinstance(kind, Slice) and kind.writable and not host.can_receive(argument, kind):
        raise SpecError("t27.call.not_writable", at, name=name, type=str(kind))
    try:
        return host.from_python(argument, kind)
    except host.MISFITS:
        raise SpecError("t27.call.argument", at, name=name, type=str(kind)) from None
