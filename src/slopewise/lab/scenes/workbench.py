"""The workbench: any table, fitted, drawn and explained.

Unlike other scenes it remembers something: a table sent in `_upload` is kept, and later calls
name it by the `_key` that came back. `_fresh` starts a table from its own options, and
`_download` asks for a file, which comes in the scene. None of these three returns in the state.
"""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

from slopewise.api import Landscape, Run
from slopewise.api.export import predictions_csv
from slopewise.api.method import DEFAULT_STEPS
from slopewise.api.options import optimizer_from
from slopewise.api.result import strict
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.optimizers import GradientDescent
from slopewise.errors import InputError
from slopewise.explain import repeat, windows
from slopewise.lab import pace
from slopewise.lab.fields import FieldError, Fields
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator
from slopewise.lab.workbench import choices, pictures
from slopewise.lab.workbench.bench import Bench, Options, Study
from slopewise.lab.workbench.examples import EXAMPLES, example, example_csv
from slopewise.lab.workbench.limits import LIMITS, in_time
from slopewise.lab.workbench.opening import OWN, read_upload
from slopewise.lab.workbench.store import STORE
from slopewise.words import keyword, options_as, say

#: What a request may hold beyond the usual: an upload, in Base64.
EXTRA_BYTES = LIMITS["upload"] * 4 // 3


def scene(fields: Fields, lang: str) -> Json:
    given, key = fields.given, fields.text("_key", "", 100)
    is_upload = "_upload" in given
    bench = read_upload(given["_upload"]) if is_upload else _find(fields, key, lang)
    if given.get("_fresh"):
        fields.given = {"axis": given.get("axis", "log"), **choices.as_state(bench.options, bench)}
    options = choices.read_options(fields, bench)
    fields.choice("axis", ["log", "linear"])

    with in_time(), limit_blas(bench.cells), bench.studied(options) as study:
        run = choices.descend(study.land, options)
        command = repeat.command(*bench.call(options))
        shown = {
            **_about_table(bench, options, lang),
            **_about_run(run, bench, options, lang),
            **_plots(fields, run, study, lang),
            "command": command,
            "windowsCommand": command and windows.requoted(command),
            "python": repeat.python(*bench.call(options)),
        }
    if is_upload:  # Only now, so that a table that is refused replaces nothing.
        if (replaced := STORE.find(key)) and replaced.is_upload:
            STORE.forget(key)
        fields.state |= {"table": OWN, "_key": STORE.keep(bench)}
    if "_download" in given:
        shown["download"] = _download(given["_download"], fields.state["table"], bench, run, lang)
    return shown


def _find(fields: Fields, key: str, lang: str) -> Bench:
    name = fields.choice("table", [*EXAMPLES, OWN])
    if name != OWN:
        return example(name, lang)
    if bench := STORE.find(key):
        return bench
    raise FieldError("lab_workbench.gone", "_key")


def _about_table(bench: Bench, options: Options, lang: str) -> Json:
    size = {"rows": bench.table.rows, "columns": len(bench.columns)}
    others = [column for column in bench.offered if column.name != options["target"]]
    usable = {column.name: column.width > 0 for column in others}
    # A remedy can drop one category of a column, which then needs a box to bring it back.
    usable = dict.fromkeys(options["drop"], True) | usable
    number = {name: n for n, (name, _) in reversed([*enumerate(bench.parts, 1)])}
    with options_as(keyword):  # Python read that table, and only Python can read it another way.
        earlier = bench.origin.describe(lang) if bench.origin else []
    return {
        "file": bench.file and PurePath(bench.file).name,
        "size": say("lab_workbench.size", lang, **size),
        "target": {"number": number[options["target"]], "name": options["target"]},
        "targets": [
            {
                "number": number[each.name],
                "name": each.name,
                "isNumeric": each.is_numeric,
                "isTwoValued": each.is_two_valued,
            }
            for each in bench.targets
        ],
        "features": sorted((number[name], name, is_usable) for name, is_usable in usable.items()),
        "dropped": options["drop"],
        "earlier": earlier + [column.fault.explain(lang) for column in others if column.fault],
        "menus": choices.menus(bench),
        "largest": LIMITS["upload"],
        "tooLarge": say("lab_workbench.limit.upload", lang, limit=LIMITS["upload"]),
    }


def _about_run(run: Run, bench: Bench, options: Options, lang: str) -> Json:
    account = run.explanation(lang)
    findings: list[Json] = [
        {
            "code": finding.code.value,
            "title": advice.title,
            "text": advice.cause + account.space + advice.remedy,
            "changes": _changes(run, bench, options, finding.remedy),
        }
        for finding, advice in zip(run.findings, account.advice, strict=True)
    ]
    land, story = run.landscape, [account.headline, *account.story]
    if run.automatic:  # The slider goes on in this run's scale, but without its tuned momentum.
        optimizer = optimizer_from(options["optimizer"]) or GradientDescent()
        land = Landscape(run.source, replace(land.rates, optimizer=optimizer))
        if optimizer != run.optimizer:
            story.append(say("lab_workbench.plain_slider", lang))
    scores: dict[str, Any] = {"r2": run.r2} if run.accuracy is None else {"accuracy": run.accuracy}
    return {
        "outcome": Translator("lab_workbench", lang).outcome(run.outcome),
        "steps": run.steps,
        "usualSteps": DEFAULT_STEPS,
        "loss": run.loss,
        "scores": strict(scores),
        "used": {
            "loss": land.rates.problem.loss.name,
            "lr": run.lr,
            "scale": run.scale,
            "optimizer": run.optimizer.name,
        },
        "marks": pace.marks(land),
        "story": account.space.join(story),
        "notes": account.notes,
        "space": account.space,
        "tables": account.tables,
        "findings": findings,
        "announcement": account.space.join([account.headline, *(f["title"] for f in findings)]),
    }


def _changes(run: Run, bench: Bench, options: Options, remedy: Options) -> Json | None:
    """The changes to the state that apply a remedy; None if it would leave no feature."""
    if "drop" not in remedy:
        return choices.as_state(remedy, bench)
    if len(remedy["drop"]) == len(run.names):
        return None
    return choices.as_state(remedy | {"drop": options["drop"] + remedy["drop"]}, bench)


def _plots(fields: Fields, run: Run, study: Study, lang: str) -> Json:
    names = list(run.names)
    names += [say("plots.intercept", lang)] * int(run.landscape.rates.problem.fit_intercept)
    # Counted from 1, with 0 for the telling directions. Features come and go, so none is an error.
    across, up = (fields.whole(axis, 0, 0, LIMITS["features"] + 1) for axis in ("across", "up"))
    if across == up or not 0 < min(across, up) < max(across, up) <= len(names):
        across = up = fields.state["across"] = fields.state["up"] = 0
    counts = {"shown": len(study.y), "rows": run.source.data.rows}
    key = "all_rows" if counts["shown"] == counts["rows"] else "some_rows"
    return {
        **pictures.rows(run, study),
        "sample": say(f"lab_workbench.{key}", lang, **counts),
        "curve": pictures.curve(run),
        "path": pictures.path(run, (across - 1, up - 1) if across else None, lang),
        "parameters": names,
    }


def _download(kind: object, table: str, bench: Bench, run: Run, lang: str) -> Json:
    stem = PurePath(bench.file or "table").name.partition(".")[0] or "table"
    if kind == "table" and table != OWN:
        return {"name": f"{stem}.csv", "text": example_csv(table, lang)}
    if kind not in ("model", "predictions"):
        raise InputError("lab.errors.bad_request")
    if run.outcome is Outcome.DIVERGED:
        raise InputError("cli.not_saved")
    if kind == "model":
        return {"name": f"{stem}-model.json", "text": run.model.to_json()}
    lines = predictions_csv(run.predict(bench.table), run.model)
    return {"name": f"{stem}-predictions.csv", "text": "".join(lines)}
