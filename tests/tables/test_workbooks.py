"""What a spreadsheet keeps besides its cells: types, merges, hidden parts and formulas."""

import io
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import slopewise as sw
from slopewise.api.scored_table import write_scored
from slopewise.errors import InputError

ROWS = [[f"p{n}", n * n % 11, n % 4, 3 * (n * n % 11) + 2 * (n % 4)] for n in range(9)]
HEADER = ["plot", "a", "b", "y"]


def saved(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_text_that_looks_like_a_number_is_not_taken_for_a_stored_one():
    rows = [["x", "z", "y"], ["1.621", "7,8164", 1], ["2.430", "6,25", 2], ["1.005", "3,5", 4]]
    with pytest.raises(InputError, match=r"“1.621”.*decimal="):
        sw.fit(saved(rows))
    assert sw.fit(saved(rows), decimal=",").source.data.X[0].tolist() == [1621, 7.8164]
    stored = [rows[0], *([float(x), z, y] for x, z, y in rows[1:])]
    assert sw.fit(saved(stored), decimal=",").source.data.X[0].tolist() == [1.621, 7.8164]


def test_numbers_may_name_columns():
    assert sw.fit(saved([["dose", 250, 500, 750], *ROWS])).model.coef == approx(
        {"250": 3, "500": 2}
    )


def test_a_name_over_two_columns_belongs_to_both():
    def merge(sheet):
        for span in "A1:A2", "B1:C1", "D1:D2":
            sheet.merge_cells(span)

    header = [["plot", "Rain", None, "y"], [None, "May", "June", None]]
    for table in saved([*header, *ROWS], merge), saved([*header, *ROWS]):
        assert sw.fit(table).model.coef == approx({"Rain May": 3, "Rain June": 2})


def test_hidden_rows_are_used_and_hidden_columns_are_not():
    def hide(sheet):
        sheet.column_dimensions["E"].hidden = sheet.row_dimensions[3].hidden = True

    table = saved([[*HEADER, "check"], *([*row, n] for n, row in enumerate(ROWS))], hide)
    run = sw.fit(table)
    assert (run.source.data.rows, run.model.coef) == (9, approx({"a": 3, "b": 2}))
    assert "Row 3 is hidden" in run.explain()
    assert "“check”: hidden" in run.explain()
    assert sw.fit(table, features="check").names == ("check",)


def test_a_formula_that_was_never_computed_is_named():
    table = saved([HEADER, *([plot, a, "=B2*2", y] for plot, a, _, y in ROWS)])
    with pytest.raises(InputError, match=r"Row 2, column “b”.*Open the workbook.*save"):
        sw.fit(table)
    assert sw.fit(table, drop="b").names == ("a",)


def test_a_far_cell_is_refused_before_the_sheet_is_laid_out():
    with pytest.raises(InputError, match="stray cell far from its table"):
        sw.fit(saved([HEADER, *ROWS], lambda sheet: sheet.cell(900_000, 60, "note")))


@pytest.mark.parametrize("sheet", ["Sheet", "Other"])
def test_an_error_that_the_library_does_not_know_is_a_gap(sheet):
    def spill(first):
        first.parent.create_sheet("Other")
        first.parent[sheet]["B3"] = "#REF!"

    source = zipfile.ZipFile(io.BytesIO(saved([HEADER, *ROWS], spill)))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"#REF!", b"#SPILL!"))
    run = sw.fit(file.getvalue())
    assert (run.source.data.rows, run.coef) == (8 if sheet == "Sheet" else 9, approx([3, 2]))


@pytest.mark.parametrize(
    ("column", "written"),
    [
        (pd.to_datetime(["2024-01-02T00:00+05:30"] * len(ROWS)), "2024-01-01T18:30:00"),
        (pd.interval_range(0, len(ROWS)), "\"{'left': 0, 'right': 1}\""),
    ],
)
def test_what_pandas_saves_in_parquet_is_fitted_and_written_back(column, written, tmp_path):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.insert(0, "when", column)
    run = sw.fit(content := frame.to_parquet())
    assert run.coef == approx([3, 2])
    write_scored(run.model, content, tmp_path / "out.csv", None)
    assert (tmp_path / "out.csv").read_text("utf-8").splitlines()[1].startswith(written)


def test_a_repeated_name_in_parquet_is_not_called_damage():
    pq.write_table(pa.table([[1, 2], [3, 5]], names=["x", "x"]), file := io.BytesIO())
    with pytest.raises(InputError, match="same name"):
        sw.fit(file.getvalue())


WORKBOOK, PARQUET = saved([HEADER, *ROWS]), pd.DataFrame(ROWS, columns=HEADER).to_parquet()


@given(st.integers(0, 5000), st.integers(0, 255), st.booleans())
def test_a_damaged_workbook_or_parquet_file_gives_a_fit_or_our_own_error(place, byte, is_parquet):
    def damaged(content):
        return content[: (at := place % len(content))] + bytes([byte]) + content[at + 1 :]

    source = zipfile.ZipFile(io.BytesIO(WORKBOOK))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            copy.writestr(name, (damaged if "sheet1" in name else bytes)(source.read(name)))
    try:
        data = sw.analyze(damaged(PARQUET) if is_parquet else file.getvalue()).source.data
    except InputError as error:
        assert error.explain("ru") != error.explain("en")  # noqa: PT017
    else:
        assert 0 < data.rows <= len(ROWS) + 1
