"""The ways in which a user's table comes to the workbench: uploaded, as a file, or with a run."""

import base64
import gzip
import io
import math
import zlib
from contextlib import suppress
from typing import Any, Unpack

import numpy as np

from slopewise.api import Run
from slopewise.api.formula_run import FormulaRun
from slopewise.api.inputs import Reading, Source, listed
from slopewise.api.options import optimizer_from, schedule_from
from slopewise.engine.arrays import Array
from slopewise.engine.data import Data
from slopewise.engine.optimizers import Solver
from slopewise.errors import InputError
from slopewise.lab.fields import Fields
from slopewise.lab.workbench.bench import MARKS, Bench, Options
from slopewise.lab.workbench.fitting import loss_of
from slopewise.lab.workbench.limits import LIMITS, enforce
from slopewise.lab.workbench.store import STORE
from slopewise.tables import Kind, ReadOptions, Table, read_table
from slopewise.tables.features import Feature
from slopewise.tables.names import Header, distinct
from slopewise.tables.table import Categorical, Column, of_matrix

#: The value of `table` for a table of the user's own, whose key is in `_key`.
OWN = "own"
HEADERS = {"": None, "yes": True, "no": False}


def open_file(path: str, **reading: Unpack[Reading]) -> dict[str, Any]:
    """Keep a file's table for as long as this process runs, and return the state that shows it."""
    given: Options = dict(reading)
    marks = {name: listed(given.pop(name, None)) for name in MARKS}
    bench = Bench(read_table(path, ReadOptions(**given)), path, marks, given)
    return {"table": OWN, "_key": STORE.keep(bench, lasting=True), "_fresh": True}


def open_run(run: Run) -> dict[str, Any]:
    """Keep a run's rows and options, and return the state that shows the same run."""
    source, asked = run.source, run.call.options
    if not isinstance(source.data, Data):  # Rows that were streamed have to be gathered.
        enforce("cells", source.data.size)
    table, options = _rows_of(source, asked.get("weights"))
    plan = run.trace.plan
    reading = {name: asked[name] for name in Reading.__annotations__ if asked.get(name) is not None}
    options |= {
        "loss": loss_of(run),
        "optimizer": None
        if isinstance(plan.optimizer, Solver)
        else optimizer_from(asked.get("optimizer")),
        "scale": asked.get("scale") and plan.scale.value,
        "schedule": schedule_from(asked.get("schedule")),
        "lr": None if run.automatic else plan.lr,
        "steps": asked.get("steps") if asked.get("epochs") is None else plan.steps,
        "batch_size": plan.batch_size,
        "seed": plan.seed,
        "l2": run.l2,
        "penalty": "standard" if run.penalty == "standard" else None,
    }
    if isinstance(run, FormulaRun):
        options |= {"formula": run.formula, "start": run.problem.given}
    else:
        start = run.problem.start.tolist() if run.problem.start.any() else None
        options |= {"intercept": bool(run.problem.fit_intercept), "start": start}
    bench = Bench(
        table,
        run.call.file,
        options,
        reading,
        source.dataset and source.dataset.ledger,
        source.encoding,
    )
    return {"table": OWN, "_key": STORE.keep(bench), "_fresh": True}


def read_upload(upload: object) -> Bench:
    """The table in `{name, content}`, whose content is Base64, and any options for reading it."""
    if not (isinstance(upload, dict) and isinstance(text := upload.get("content"), str)):
        raise InputError("lab.errors.bad_request")
    enforce("upload", len(text) // 4 * 3 - text[-2:].count("="))
    try:
        content = base64.b64decode(text, validate=True)
    except ValueError:
        raise InputError("lab.errors.bad_request") from None
    with suppress(OSError, EOFError, zlib.error):  # The reader says what else it is.
        enforce("upload", gzip.GzipFile(fileobj=io.BytesIO(content)).seek(LIMITS["upload"] + 1))

    fields = Fields(upload)
    reading: Options = {
        name: fields.text(name, "", 100) or None for name in ("sep", "decimal", "encoding", "sheet")
    }
    reading["header"] = HEADERS[fields.choice("header", list(HEADERS))]
    name = fields.text("name", "", 255) or "table.csv"
    # A few bytes of Parquet can stand for gigabytes, so past the limit only a piece is read.
    table = read_table(content, ReadOptions(**reading), max(LIMITS["upload"], 8 * LIMITS["cells"]))
    bench = Bench(table, name, reading=reading, upload=len(content))
    enforce("cells", bench.cells if table.is_whole else math.inf)
    return bench


def _rows_of(source: Source, weights: object) -> tuple[Table, Options]:
    """A run's rows as a table, with text where it had text, and the options that select them."""
    record = source.dataset
    rows = (record.data if record else source.data).in_memory
    encoded = dict(zip(rows.names, rows.X.T, strict=True))
    features = record.encoding.features if record else [Feature(name) for name in rows.names]
    outputs = iter(rows.names)
    columns: list[tuple[str, Array, list[str] | None]] = []
    for name, categories, _ in features:
        parts = [next(outputs) for _ in (categories[1:] if categories else [name])]
        if codes := [code * encoded[part] for code, part in enumerate(parts, 1) if part in encoded]:
            columns.append((name, np.sum(codes, axis=0), categories))
    if rows.weights is not None:
        columns.append((weights if isinstance(weights, str) else "weights", rows.weights, None))
    columns.append((source.target, rows.y, [*map(str, source.classes or ())] or None))

    cells = [
        Column(
            np.nan * values, Categorical(values.astype(np.int32), labels), declared=Kind.CATEGORY
        )
        if labels and labels != ["0", "1"]
        else Column(values)
        for _, values, labels in columns
    ]
    header = Header(distinct([name for name, _, _ in columns]))
    table = of_matrix(header, cells, missing=frozenset())
    return table, {
        "target": table.names[-1],
        "weights": None if rows.weights is None else table.names[-2],
        "drop": [name for name in rows.names if name not in source.data.names],
    }
