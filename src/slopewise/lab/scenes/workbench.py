"""The workbench: any table, fitted, drawn and explained.

The page owns the settings, so they come back as they were sent. If they allow no run, the scene
still describes the table, and has a `refusal` in place of the run.

Unlike other scenes it remembers something: a table sent in `_upload` is kept, and later calls name
it by the `_key` that came back. docs/workbench.md lists the other requests that begin with `_`.
"""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

from slopewise.api import Landscape, Run
from slopewise.api.export import predictions_csv
from slopewise.api.options import DEFAULT_STEPS, optimizer_from
from slopewise.api.result import strict
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.optimizers import GradientDescent
from slopewise.errors import InputError
from slopewise.explain import repeat, windows
from slopewise.lab import pace
from slopewise.lab.fields import Fields
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator
from slopewise.lab.workbench import choices, pictures
from slopewise.lab.workbench.bench import Bench, Options, Study
from slopewise.lab.workbench.choices import BLANK
from slopewise.lab.workbench.examples import EXAMPLES, example, example_csv
from slopewise.lab.workbench.limits import LIMITS, in_time
from slopewise.lab.workbench.opening import OWN, read_upload
from slopewise.lab.workbench.store import STORE
from slopewise.words import catalogue, keyword, options_as, say

#: What a request may hold beyond the usual: an upload, in Base64.
EXTRA_BYTES = LIMITS["upload"] * 4 // 3


def scene(fields: Fields, lang: str) -> Json:
    given, always = fields.given, _always(lang)
    if (bench := _find(fields, lang)) is None:  # The settings wait for the table.
        fields.state |= {name: _as_text(given.get(name, blank)) for name, blank in BLANK.items()}
        return always | {"isMissing": True, "announcement": ""}
    if given.get("_fresh"):
        fields.given = choices.as_state(bench.options, bench)
    form = choices.Form(fields)
    options = choices.read_options(form, bench)
    form.chosen("axis", Fields.choice, ["log", "linear"])
    for axis in ("across", "up"):
        form.chosen(axis, Fields.whole, 0, 0, LIMITS["features"] + 1)

    shown = always | _about_table(bench, options, lang)
    shown["ignored"] = [f"{error.field}: {error.explain(lang)}" for error in form.ignored]
    shown["faults"] = {error.field: error.explain(lang) for error in form.faults}
    if form.faults or given.get("_fit") is False:
        return shown | {"announcement": ""}
    try:
        return shown | _fitted(fields, bench, options, given.get("_download"), lang)
    except InputError as error:
        if "_download" in given:
            raise
        return shown | {"refusal": error.explain(lang), "announcement": ""}


def _find(fields: Fields, lang: str) -> Bench | None:
    key = fields.text("_key", "", 100)
    if "_upload" in fields.given:
        bench = read_upload(fields.given["_upload"])
        fields.state |= {"table": OWN, "_key": STORE.keep(bench)}
        return bench
    name = fields.choice("table", [*EXAMPLES, OWN])
    return STORE.find(key) if name == OWN else example(name, lang)


def _as_text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _always(lang: str) -> Json:
    """What the page needs whichever table is open."""
    return {
        "blank": BLANK,
        "outcomes": catalogue("lab", lang)["outcomes"],
        "usualSteps": DEFAULT_STEPS,
        "space": say("language.space", lang),
        "largest": LIMITS["upload"],
        "tooLarge": say("lab_workbench.limit.upload", lang, limit=LIMITS["upload"]),
    }


def _about_table(bench: Bench, options: Options, lang: str) -> Json:
    size = {"rows": bench.table.rows, "columns": len(bench.columns)}
    others = [column for column in bench.offered if column.name != options["target"]]
    usable = {column.name: column.width > 0 for column in others}
    # A remedy can drop one category of a column, which then needs a box to bring it back.
    usable = dict.fromkeys(options["drop"], True) | usable
    number = {name: n for n, (name, _) in reversed([*enumerate(bench.parts, 1)])}
    with options_as(keyword):  # Python read that table, and only Python can read it another way.
        earlier = bench.origin.describe(lang) if bench.origin else []
    if bench.passed_over and options["target"] == bench.options["target"]:
        names = {"columns": bench.passed_over, "target": options["target"]}
        earlier.append(say("lab_workbench.constant_last", lang, **names))
    for column in others:
        if column.fault:
            cause = column.fault.explain(lang)
            earlier.append(say("lab_workbench.stray", lang, column=column.name, cause=cause))
    return {
        "file": bench.file and PurePath(bench.file).name,
        "size": say("lab_workbench.size", lang, **size),
        "names": [name for name, _ in bench.parts],
        "target": number[options["target"]],
        "targets": [[number[each.name], each.is_numeric] for each in bench.targets],
        "features": sorted((number[name], is_usable) for name, is_usable in usable.items()),
        "dropped": [number[name] for name in options["drop"]],
        "earlier": earlier,
        "menus": choices.menus(bench),
    }


def _fitted(fields: Fields, bench: Bench, options: Options, download: object, lang: str) -> Json:
    unused = {options["target"], *options["drop"]}
    if not any(column.width and column.name not in unused for column in bench.offered):
        raise InputError("lab_workbench.no_features", target=options["target"])
    with in_time(), limit_blas(bench.cells), bench.studied(options) as study:
        run = choices.descend(study.land, options)
        command = repeat.command(*bench.call(options))
        shown = {
            **_about_run(run, bench, options, lang),
            **_plots(fields, run, study, lang),
            "command": command,
            "windowsCommand": command and windows.requoted(command),
            "python": repeat.python(*bench.call(options)),
        }
    if download is not None:
        shown["download"] = _download(download, fields.state["table"], bench, run, lang)
    return shown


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
    across, up = fields.state["across"], fields.state["up"]
    if across == up or not 0 < min(across, up) < max(across, up) <= len(names):
        across = up = fields.state["across"] = fields.state["up"] = 0
    counts = {"shown": len(study.y), "rows": run.source.data.rows}
    key = "all_rows" if counts["shown"] == counts["rows"] else "some_rows"
    return {
        **pictures.rows(run, study),
        "sample": say(f"lab_workbench.{key}", lang, **counts),
        "curve": pictures.curve(run),
        "path": pictures.path(run, study, (across - 1, up - 1) if across else None, lang),
        "parameters": names,
    }


def _download(kind: object, table: str, bench: Bench, run: Run, lang: str) -> Json:
    stem = PurePath(PurePath(bench.file or "table").name.removesuffix(".gz")).stem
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
