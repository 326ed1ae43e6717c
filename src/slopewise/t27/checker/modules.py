"""Modules, their imports, and what their names mean. Each item is checked on first use."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import TypeVar

from slopewise.t27 import limits, typed
from slopewise.t27.checker.statements import Statements
from slopewise.t27.source import Source, Span, SpecError
from slopewise.t27.syntax import tree
from slopewise.t27.syntax.outline import read_module
from slopewise.t27.types import PRIMITIVES, Type, is_float

LIBRARY = Path(__file__).parents[1] / "library"

Meaning = Type | typed.Function | typed.Expression
T = TypeVar("T")


class Program:
    """A spec and the modules that it has needed so far."""

    def __init__(self, source: Source, root: Path | None, file: Path | None) -> None:
        self.root = root
        self.functions: list[typed.Function] = []
        self.unchecked: list[tuple[Module, tree.Function, typed.Function]] = []
        self.warnings: list[SpecError] = []
        self.divisions: list[typed.Division] = []
        self.depth = 0
        self.main = Module(self, source)
        self.by_file: dict[Path, Module | SpecError] = {file.resolve(): self.main} if file else {}
        self.by_use: dict[Span, Module | SpecError] = {}

    def __del__(self) -> None:
        # Freeing a function frees those that it calls, and a long chain of them would overflow
        # the stack in a browser. Emptied first, each goes on its own.
        for function in self.functions:
            function.body.clear()

    def load(self, use: tree.Use) -> Module:
        if use.at not in self.by_use:
            try:
                self.by_use[use.at] = self._read(use)
            except SpecError as error:
                self.by_use[use.at] = error.with_traceback(None)
        return _unless_error(self.by_use[use.at])

    def _read(self, use: tree.Use) -> Module:
        root, relative = self.root or LIBRARY, Path(*use.parts).with_suffix(".t27")
        try:
            file = (root / relative).resolve()
            inside, exists = file.is_relative_to(root.resolve()), file.is_file()
        except (OSError, RuntimeError):  # a name too long, or a loop of links
            inside, exists = True, False
        if not inside:
            raise SpecError("t27.imports.outside", use.at, file=relative.as_posix())
        if not exists:
            key = "t27.imports.missing" if self.root else "t27.imports.no_root"
            raise SpecError(key, use.at, file=relative.as_posix())
        if file not in self.by_file:
            try:
                self.by_file[file] = Module(self, Source.read(root / relative))
            except SpecError as error:
                self.by_file[file] = error.with_traceback(None)
        return _unless_error(self.by_file[file])

    def check_bodies(self) -> None:
        """Calls need only signatures, so bodies wait here and recursion costs no stack."""
        while self.unchecked:
            module, node, function = self.unchecked.pop()
            Statements(module, function).function_body(node)
        self.warnings += [
            SpecError("t27.check.integer_division", division.at)
            for division in self.divisions
            if any(map(is_float, division.flows_into))
        ]
        self.divisions.clear()

    @contextmanager
    def nested(self, at: Span) -> Iterator[None]:
        if self.depth >= limits.NESTING:
            raise SpecError("t27.limit.nesting", at, limit=limits.NESTING)
        self.depth += 1
        try:
            yield
        except RecursionError:
            raise SpecError("t27.limit.nesting", at, limit=limits.NESTING) from None
        finally:
            self.depth -= 1


class Module:
    def __init__(self, program: Program, source: Source) -> None:
        self.program = program
        self.tree = read_module(source)
        if len(self.tree.uses) > limits.IMPORTS:
            raise SpecError("t27.limit.imports", self.tree.uses[-1].at, limit=limits.IMPORTS)
        self.declared: dict[str, tree.Declare | tree.Function] = {}
        self.meanings: dict[str, Meaning | SpecError] = {}
        for node in self.tree.declarations:
            if self.declared.setdefault(node.name, node) is not node:
                raise SpecError("t27.check.twice", node.at, name=node.name)

    def item(self, name: str) -> Meaning:
        if name not in self.meanings:
            node = self.declared[name]
            self.meanings[name] = SpecError("t27.check.cycle", node.at, name=name)
            try:
                with self.program.nested(node.at):
                    self.meanings[name] = self._define(node)
            except SpecError as error:
                self.meanings[name] = error.with_traceback(None)
        return _unless_error(self.meanings[name])

    def _define(self, node: tree.Declare | tree.Function) -> Meaning:
        keyword = node.keyword if isinstance(node, tree.Declare) else "fn"
        function = typed.Function(node.at, node.name, keyword)
        self.program.functions.append(function)
        checker = Statements(self, function)
        if isinstance(node, tree.Declare):
            return checker.definition(node)
        checker.signature(node)
        self.program.unchecked.append((self, node, function))
        return function

    def find(self, parts: tuple[str, ...], at: Span) -> tuple[Meaning, tuple[str, ...]]:
        """What the start of a path means, and the members that are left to look up in it."""
        first, rest = parts[0], parts[1:]
        if first in self.declared:
            return self.item(first), rest
        if first in PRIMITIVES:
            return PRIMITIVES[first], rest
        for use in self.tree.uses if rest else []:
            for prefix in (use.parts, use.parts[-1:]):
                if len(parts) > len(prefix) and parts[: len(prefix)] == prefix:
                    module, name = self.program.load(use), parts[len(prefix)]
                    if name not in module.declared:
                        raise SpecError("t27.check.unknown", at, name=f"{use.parts[-1]}::{name}")
                    return module.item(name), parts[len(prefix) + 1 :]
        return self._imported(first, at), rest

    def _imported(self, name: str, at: Span) -> Meaning:
        unread = None
        for use in self.tree.uses:
            try:
                module = self.program.load(use)
            except SpecError as error:
                unread = unread or (use, error)
                continue
            if name in module.declared:
                return module.item(name)
        if unread:
            use, cause = unread
            path = "::".join(use.parts)
            raise SpecError("t27.check.unknown_import", at, name=name, module=path, cause=cause)
        raise SpecError("t27.check.unknown", at, name=name)


def _unless_error(remembered: T | SpecError) -> T:
    if isinstance(remembered, SpecError):
        raise copy(remembered)
    return remembered
