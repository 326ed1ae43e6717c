"""`slopewise spec`: the verdicts of specs' checks."""

from collections import Counter
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Exit, Option

from slopewise.cli import options as o
from slopewise.cli.terminal import show_json, show_styled
from slopewise.errors import InputError
from slopewise.words import say, width

if TYPE_CHECKING:
    from slopewise.t27 import CheckResult, SpecError

STYLES = {
    "pass": "green",
    "fail": "bold red",
    "vacuous": "yellow",
    "unsupported": "yellow",
    "problems": "bold red",
    "unread": "bold red",
}


class Report(NamedTuple):
    path: Path
    error: "SpecError | None"
    checks: "list[CheckResult]"
    problems: "list[SpecError]"
    warnings: "list[SpecError]"
    benches: list[str]

    def tally(self) -> Counter[str]:
        verdicts = Counter(check.verdict.value for check in self.checks)
        return verdicts + Counter(problems=len(self.problems), unread=int(bool(self.error)))


def spec(
    paths: Annotated[list[Path], Argument(metavar="FILE_OR_FOLDER...")],
    root: Annotated[Path | None, Option(metavar="DIR")] = None,
    lang: o.Lang = "en",
    as_json: o.Json = False,
) -> None:
    if root and not root.is_dir():
        raise InputError("t27.file.no_root", folder=str(root))
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    total, objects = Counter[str](), []
    for file in files:
        report = _run(file, root)
        total += report.tally()
        if as_json:
            objects.append(_to_dict(report, lang))
        elif report.error and len(files) == 1:
            raise report.error
        else:
            _show(report, lang, in_full=len(files) == 1)
    if as_json:
        show_json(objects)
    else:
        show_styled(("\n", ""), *_summary(total, lang))
    if set(total) != {"pass"}:
        raise Exit(2 if total["unread"] else 1)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := sorted(file for file in path.rglob("*.t27") if file.is_file() or not file.exists()):
        return found
    raise InputError("t27.file.none_found", folder=str(path))


def _run(file: Path, root: Path | None) -> Report:
    from slopewise import t27

    try:
        loaded = t27.load(file, root)
    except t27.SpecError as error:
        return Report(file, error, [], [], [], [])
    return Report(file, None, loaded.check(), loaded.problems, loaded.warnings, loaded.benches)


def _to_dict(report: Report, lang: str) -> dict[str, object]:
    return {
        "path": str(report.path),
        "error": report.error and report.error.to_dict(lang),
        "checks": [check.to_dict(lang) for check in report.checks],
        "problems": [problem.to_dict(lang) for problem in report.problems],
        "warnings": [warning.to_dict(lang) for warning in report.warnings],
        "benches": report.benches,
    }


def _show(report: Report, lang: str, in_full: bool) -> None:
    """One file lists every check. Among many, a file lists only what needs attention."""
    marks = {key: say(f"t27.verdict.{key}", lang) for key in [*STYLES, "warning", "bench"]}
    widest = max(map(width, marks.values()))
    explained = set()

    def entry(mark: str, title: str, details: str = "") -> None:
        label = marks[mark] + " " * (widest + 1 - width(marks[mark]) if title else 0)
        show_styled((f"  {label}", STYLES.get(mark, "dim")), (title, ""))
        if details:
            show_styled((indent(details, " " * 6) + "\n", ""))

    summary = [] if in_full else [("  ", ""), *_summary(report.tally(), lang)]
    show_styled((str(report.path), "bold"), *summary)
    if report.error:
        entry("unread", "", report.error.explain(lang))
    for check in report.checks:
        title = f"{check.kind} {check.name}"
        if check.error is None:
            if in_full:
                entry("pass", title)
        elif check.verdict == "vacuous":
            entry("vacuous", f"{title}  ({check.error.at}: {check.error.message(lang)})")
        else:
            entry(check.verdict, title, "\n".join([*_values(check), check.error.explain(lang)]))
            explained.add(check.error.at)
    for problem in report.problems:
        if problem.at not in explained:
            entry("problems", "", problem.explain(lang))
    for warning in report.warnings if in_full else []:
        entry("warning", f"{warning.at}: {warning.message(lang)}")
    for name in report.benches if in_full else []:
        entry("bench", f"bench {name}")


def _values(check: "CheckResult") -> list[str]:
    bindings = [clause for clause in check.clauses if clause.held is None]
    return [f"{name} = {value}" for clause in bindings for name, value in clause.values]


def _summary(tally: Counter[str], lang: str) -> list[tuple[str, str]]:
    parts = []
    for key, style in STYLES.items():
        if tally[key]:
            parts += [(say(f"t27.report.{key}", lang, n=tally[key]), style)]
            parts += [(say("t27.report.separator", lang), "")]
    return parts[:-1] or [(say("t27.report.no_checks", lang), "yellow")]
