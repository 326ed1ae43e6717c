"""The workbench: any table, fitted, drawn and explained.

The page owns the settings, so they come back as they were sent. If they allow no run, the scene
still describes the table, and has a `refusal` in place of the run.

Unlike other scenes it remembers something: a table sent in `_upload` is kept, and later calls name
it by the `_key` that came back. docs/workbench.md lists the other requests that begin with `_`.
"""

from pathlib import PurePath

from slopewise.api import Run
from slopewise.api.export import predictions_csv
from slopewise.api.linear_run import LinearRun
from slopewise.api.options import DEFAULT_STEPS
from slopewise.engine.diagnosis.verdict import Outcome
from slopewise.errors import InputError
from slopewise.explain import repeat, windows
from slopewise.lab.fields import Fields
from slopewise.lab.scenes import Json
from slopewise.lab.workbench import choices, describing, pictures
from slopewise.lab.workbench.bench import Bench, Options
from slopewise.lab.workbench.examples import EXAMPLES, SETTINGS, example, example_csv
from slopewise.lab.workbench.fitting import Sample, fitted, for_fit
from slopewise.lab.workbench.form import BLANK, Form
from slopewise.lab.workbench.limits import LIMITS
from slopewise.lab.workbench.opening import OWN, read_upload
from slopewise.lab.workbench.store import STORE
from slopewise.words import catalogue, say

#: What a request may hold beyond the usual: an upload, in Base64.
EXTRA_BYTES = LIMITS["upload"] * 4 // 3


def scene(fields: Fields, lang: str) -> Json:
    given, always = fields.given, _always(lang)
    if (bench := _find(fields, lang)) is None:  # The settings wait for the table.
        fields.state |= {name: _as_text(given.get(name, blank)) for name, blank in BLANK.items()}
        return always | {"isMissing": True, "announcement": ""}
    if given.get("_fresh"):
        fields.given = choices.as_settings(bench.options, bench)
    form = Form(fields, bench.table.names)
    bench = choices.read_marks(form, bench)
    options = choices.read_options(form, bench)
    form.chosen("axis", Fields.choice, ["log", "linear"])
    for axis in ("across", "up"):
        form.chosen(axis, Fields.whole, 0, 0, LIMITS["features"] + 1)

    shown = always | describing.table(bench, options, lang) | {"texts": form.texts}
    shown["ignored"] = [f"{error.field}: {error.explain(lang)}" for error in form.ignored]
    shown["faults"] = {field: error.explain(lang) for field, error in form.faults.items()}
    if form.faults or given.get("_fit") is False:
        return shown | {"announcement": ""}
    try:
        return shown | _fitted(fields, bench, options, given.get("_download"), lang)
    except InputError as error:
        if "_download" in given:
            raise
        if options["formula"]:  # It is most likely half typed.
            return shown | {"faults": {"formula": error.explain(lang)}, "announcement": ""}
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
        "exampleSettings": SETTINGS,
        "outcomes": catalogue("lab", lang)["outcomes"],
        "usualSteps": DEFAULT_STEPS,
        "space": say("language.space", lang),
        "largest": LIMITS["upload"],
        "tooLarge": say("lab_workbench.limit.upload", lang, limit=LIMITS["upload"]),
    }


def _fitted(fields: Fields, bench: Bench, options: Options, download: object, lang: str) -> Json:
    file, repeating = bench.call(asked := for_fit(bench, options))
    command = repeat.command(file, repeating)
    with fitted(bench, asked) as (run, sample):
        shown = {
            **describing.run(run, bench, options, lang),
            **_plots(fields, run, sample, lang),
            "command": command,
            "windowsCommand": command and windows.requoted(command),
            "python": repeat.python(file, repeating),
        }
        if download is not None:
            shown["download"] = _download(download, fields.state["table"], bench, run, lang)
    return shown


def _plots(fields: Fields, run: Run, sample: Sample, lang: str) -> Json:
    names = []  # Of the parameters that the path can be drawn along.
    if type(run) is LinearRun:
        names = [*run.names, *[say("plots.intercept", lang)] * run.problem.fit_intercept]
    # Counted from 1, with 0 for the telling directions. Features come and go, so none is an error.
    across, up = fields.state["across"], fields.state["up"]
    if across == up or not 0 < min(across, up) < max(across, up) <= len(names):
        across = up = fields.state["across"] = fields.state["up"] = 0
    counts = {"shown": len(sample.y), "rows": run.source.data.rows}
    key = "all_rows" if counts["shown"] == counts["rows"] else "some_rows"
    return {
        **pictures.rows(run, sample),
        "sample": say(f"lab_workbench.{key}", lang, **counts),
        "curve": pictures.loss_curve(run),
        "path": pictures.path(run, sample, (across - 1, up - 1) if across else None, lang),
        "effects": pictures.effects(run, lang),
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
        return {"name": f"{stem}-model.json", "text": bench.for_own_data(run.model).to_json()}
    lines = predictions_csv(run.predict(bench.table), run.model)
    return {"name": f"{stem}-predictions.csv", "text": "".join(lines)}
