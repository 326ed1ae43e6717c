"""What the page says of a table and of a run."""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

from slopewise.api import Landscape, Run
from slopewise.api.formula_run import FormulaRun
from slopewise.api.linear_run import LinearRun
from slopewise.api.options import optimizer_from
from slopewise.api.result import strict
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.nonlinear.best_fit import Origin
from slopewise.engine.optimizers import GradientDescent
from slopewise.explain.explanation import Explanation
from slopewise.formula.equation import LEFT_SIDE
from slopewise.lab import pace
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator
from slopewise.lab.workbench import choices
from slopewise.lab.workbench.bench import Bench, Options
from slopewise.lab.workbench.columns import SPARE
from slopewise.lab.workbench.fitting import loss_of
from slopewise.lab.workbench.form import BLANK
from slopewise.tables import Ledger, Note
from slopewise.tables.ledger import DROPPED
from slopewise.words import keyword, options_as, say


def table(bench: Bench, options: Options, lang: str) -> Json:
    size = {"rows": bench.table.rows, "columns": len(bench.columns)}
    others = [column for column in bench.offered if column.name != options["target"]]
    usable = {column.name: column.width > 0 or column.kind in SPARE for column in others}
    # A remedy can drop one category of a column, which then needs a box to bring it back.
    usable = dict.fromkeys(options["drop"], True) | usable
    number = {name: n for n, (name, _) in reversed([*enumerate(bench.parts, 1)])}
    return {
        "file": bench.file and PurePath(bench.file).name,
        "size": say("lab_workbench.size", lang, **size),
        "names": [name for name, _ in bench.parts],
        "target": number[options["target"]],
        "targets": [[number[each.name], each.is_numeric] for each in bench.targets],
        "features": sorted((number[name], is_usable) for name, is_usable in usable.items()),
        "dropped": [number[name] for name in options["drop"]],
        "spare": [column.name for column in others if column.kind in SPARE],
        "terms": options["terms"],
        "hasOwnTarget": bool(LEFT_SIDE.match(options["formula"] or "")),
        "notes": [] if options["formula"] else _own_notes(bench, options, lang),
        "menus": choices.menus(bench),
        "isFromFile": bool(bench.file) and bench.origin is None,
    }


def _own_notes(bench: Bench, options: Options, lang: str) -> list[str]:
    """What the workbench has decided where the command would stop and ask."""
    notes, target = [], options["target"]
    later = bench.targets[bench.targets.index(bench.target) + 1 :]
    if later and target == bench.target.name and "target" not in bench.options:
        names = [column.name for column in later]
        notes.append(say("lab_workbench.constant_last", lang, columns=names, target=target))
    for column in bench.offered:
        if column.fault:
            cause = column.fault.explain(lang)
            notes.append(say("lab_workbench.stray", lang, column=column.name, cause=cause))
    return notes


def _ledger(run: Run, bench: Bench, explanation: Explanation, lang: str) -> Json:
    """What became of each line and column."""
    assert run.source.dataset
    own, earlier = run.source.dataset.ledger, bench.origin or Ledger()
    # These are in `drop` so that a command repeats the run, but the user did not ask for that.
    strays = {column.name for column in bench.columns if column.fault}
    notes = [
        replace(note, columns=tuple(name for name in note.columns if name not in strays))
        for note in own.notes
        if not (note.columns and strays.issuperset(note.columns))
    ]
    with options_as(keyword):  # Python read that table, and only Python can read it another way.
        sentences = [_told(note, lang) for note in earlier.notes]
    sentences += [_told(note, lang) for note in notes]
    sentences += explanation.notes[len(own.notes) :]  # What the target has to say of the loss.
    counts = {
        "used": own.rows_used,
        "dropped": own.rows_dropped + earlier.rows_dropped,
        "skipped": own.rows_skipped + earlier.rows_skipped,
    }
    told = [say(f"lab_workbench.rows.{key}", lang, n=n) for key, n in counts.items() if n]
    return {
        "rows": say("language.comma", lang).join(told),
        "notes": [*dict.fromkeys(sentences)],
        "gappy": [name for name, reason in own.left_out.items() if reason == "gappy"],
    }


def _told(note: Note, lang: str) -> str:
    """The sentence of a note, with the lines that the command gives only in its JSON."""
    if note.code not in DROPPED or not note.lines:
        return note.describe(lang)
    shown = say("language.comma", lang).join(map(str, note.lines[:6]))
    if note.rows > 6:
        shown = say("language.more", lang, shown=shown, n=note.rows - 6)
    return say("lab_workbench.at_lines", lang, note=note.describe(lang), lines=shown, n=note.rows)


def run(run: Run, bench: Bench, options: Options, lang: str) -> Json:
    explanation = run.explanation(lang)
    join = explanation.space.join
    findings: list[Json] = [
        {
            "code": finding.code.value,
            "title": advice.title,
            "text": join([advice.cause, advice.remedy]),
            "changes": _changes(run, bench, options, finding.remedy),
        }
        for finding, advice in zip(run.findings, explanation.advice, strict=True)
    ]
    land, story = run.landscape, [explanation.headline, *explanation.story]
    if run.automatic:  # The slider goes on in this run's scale, but without its tuned method.
        optimizer = optimizer_from(options["optimizer"]) or GradientDescent()
        if isinstance(run, LinearRun):
            land = Landscape(run.source, replace(land.rates, optimizer=optimizer))
        if optimizer != run.optimizer:
            story.append(say("lab_workbench.plain_slider", lang))
    if land.limit_kind == "local":
        story.append(say("lab_workbench.local_marks", lang))
    best = run.fit if isinstance(run, FormulaRun) else None
    return {
        "outcome": Translator("lab_workbench", lang).outcome(run.outcome),
        "steps": run.steps,
        # The steps only polish what a search has found, so their number tells nothing.
        "isSearch": best is not None and best.origin is not Origin.GIVEN,
        "loss": run.loss,
        "scores": strict(_scores(run)),
        "used": {
            "loss": loss_of(run).name,
            "lr": run.lr,
            "scale": run.scale,
            "optimizer": run.optimizer.name,
            "l2": run.l2,
            "penalty": run.penalty,
        },
        "marks": pace.marks(land),
        "ledger": _ledger(run, bench, explanation, lang),
        "story": join(story),
        "tables": explanation.tables,
        "closing": join(explanation.closing),
        "findings": findings,
        "announcement": join([explanation.headline, *(each["title"] for each in findings)]),
    }


def _scores(run: Run) -> dict[str, Any]:
    """On the fitted rows and on held-out ones. What has diverged is no model, and has neither."""
    name, score = ("r2", run.r2) if run.accuracy is None else ("accuracy", run.accuracy)
    score = None if run.outcome is Outcome.DIVERGED else score
    return {name: score, f"held_out_{name}": (run.held_out or {}).get(name)}


def _changes(run: Run, bench: Bench, options: Options, remedy: Options) -> Json | None:
    """The settings that apply a remedy; None if the page cannot, or it would leave no feature."""
    changes, terms = dict(remedy), options["terms"]
    if "features" in changes:
        assert run.source.encoding
        used = {feature.column for feature in run.source.encoding.features}
        changes["terms"] = [*terms, *(n for n in changes.pop("features") if n not in used)]
    if dropped := changes.get("drop"):
        if {*run.names} <= {*dropped}:
            return None
        changes["terms"] = [term for term in terms if term not in dropped]
    if not changes or any(
        value is not None and name not in BLANK for name, value in changes.items()
    ):
        return None
    return choices.as_settings(changes, bench)
