"""`slopewise predict`: a saved model on new rows."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from slopewise import api
from slopewise.api.export import csv_heading, csv_lines
from slopewise.api.predicting import Remarks, predictions
from slopewise.cli import options as o
from slopewise.cli.outputs import check_outputs
from slopewise.cli.parsing import names
from slopewise.cli.terminal import printable_lines, printing


def predict(
    model: Annotated[str, Argument(metavar="MODEL.json")],
    file: o.File,
    out: Annotated[Path | None, Option(metavar="F.xlsx")] = None,
    interval: Annotated[float | None, Option(metavar="P", show_default=False, **o.NUMBER)] = None,
    sep: o.Character = None,
    decimal: o.Character = None,
    header: o.Header = None,
    encoding: o.Name = None,
    sheet: o.Name = None,
    missing: o.Words = None,
    lang: o.Lang = "en",
) -> None:
    loaded = api.load(model)
    reading: Any = {"sep": sep, "decimal": decimal, "header": header, "encoding": encoding}
    reading |= {"sheet": sheet, "missing": names(missing)}
    if out:
        from slopewise.api.scored_table import write_scored

        check_outputs([file, model], out)
        remarks = write_scored(loaded, file, out, interval, **reading)
    else:
        # Nothing is printed until every row is known to have no fault.
        chunks = predictions(loaded, file, reading, interval).persist()
        remarks = chunks.reduce(lambda chunk: chunk.remarks, Remarks.merged).checked()
        with printing():
            sys.stdout.write(csv_heading(loaded, interval is not None))
            chunks.reduce(lambda c: sys.stdout.writelines(csv_lines(c.values)), lambda *_: None)
    for sentence in remarks.ledger.describe(lang) if remarks.ledger else ():
        print(printable_lines(sentence), file=sys.stderr)
