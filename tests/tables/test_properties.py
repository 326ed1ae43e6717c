"""The two readers agree, and no input raises anything but our own error."""

import csv
import io
from unittest.mock import patch

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import slopewise as sw
from slopewise.api.inputs import gather
from slopewise.errors import InputError
from slopewise.tables import read_table
from slopewise.tables.infer.parser import ColumnParser
from slopewise.tables.read import delimited, lines, polars_text

CELLS = [
    "1",
    "-2",
    "0.5",
    "1,5",
    "1.234",
    "1,234",
    "1 234,5",
    "$3",
    "(4)",
    "5%",
    "1e3",
    "−6",
    " 7 ",
]
CELLS += ["", " ", "NA", "nan", "?", "-", "inf", "true", "a", "A ", "b", "Тверь", "价格", "Total"]
CELLS += ["$ -", "- ₽", "3-", "12-", "'5", '="5"', "5 ?", "Итого", "* a", "w", "Mean"]
CELLS += [
    '5" disk',
    '"',
    '"a"',
    '"a,b"',
    '"a\nb"',
    "#",
    "1_0",
    "１２",
    "2024-01-05",
    "\0",
    "\ufeff",
]
cell = st.sampled_from(CELLS) | st.text("0123456789.,-+eE ()%$'\xa0", max_size=7)


def prepare(source, target=None, features=None, weights=None, classes=False, **options):
    loss = sw.logistic if classes else sw.mse
    return gather(source, None, target, features, None, weights, loss, options)


@st.composite
def files(draw):
    sep, width = draw(st.sampled_from(",;\t")), draw(st.integers(1, 4))
    columns = [st.sampled_from(draw(st.lists(cell, min_size=1, max_size=4))) for _ in range(width)]
    rows = [list("wxyz"[:width]), *[["1"] * width] * 6]
    rows += draw(st.lists(st.tuples(*columns), min_size=1, max_size=12))
    if draw(st.booleans()):
        rows.insert(draw(st.integers(0, len(rows))), draw(st.lists(cell, max_size=5)))
    end = draw(st.sampled_from(["\n", "\r\n"]))
    if draw(st.booleans()):
        return end.join(map(sep.join, rows)).encode()
    file = io.StringIO()
    csv.writer(file, delimiter=sep, lineterminator=end).writerows(rows)
    return file.getvalue().encode()


def outcome(content, **sizes):
    with patch.multiple(delimited, HEAD=1, **sizes), patch.object(polars_text, "MANY", 1):
        try:
            table = read_table(content)
        except InputError as error:
            return str(error)
    return table.names, [*map(cells_of, table.columns)], table.lines, table.blank, table.ledger


def cells_of(column):
    codes, labels = column.words or ([-1] * len(column.numbers), [])
    return column.numbers, [[*labels, None][code] for code in codes], len(column.notation.units) > 1


def parser(decimal):
    return ColumnParser("x", ",", decimal, None)


@settings(max_examples=200)
@given(files(), st.sampled_from([1, 20, 1000]))
def test_polars_and_the_csv_module_read_the_same_table(content, piece):
    np.testing.assert_equal(
        outcome(content, POLARS_FROM=0, CHUNK=piece),
        outcome(content, POLARS_FROM=np.inf, CHUNK=piece),
    )


@settings(max_examples=200)
@given(st.lists(cell, min_size=1), st.sampled_from(".,"))
def test_both_readers_follow_the_same_cell_rules(column, decimal):
    with patch.object(polars_text, "MANY", 1):
        fast = polars_text.parse_series(pl.Series(column), parser(decimal))
    np.testing.assert_equal(cells_of(fast), cells_of(parser(decimal).parse(column)))


@given(st.lists(cell | st.none(), min_size=1, max_size=5), st.sampled_from(".,"))
def test_repeated_cells_are_read_as_single_ones(column, decimal):
    column = column * polars_text.MANY
    np.testing.assert_equal(
        cells_of(polars_text.parse_series(pl.Series(column, dtype=pl.String), parser(decimal))),
        cells_of(parser(decimal).parse([each or "" for each in column])),
    )


def test_polars_takes_every_chunk_of_a_regular_file():
    values = np.random.default_rng(0).normal(size=20_000)
    frame = pl.DataFrame({"name": [f"n, {i}" for i in range(len(values))], "x": values})
    content = frame.with_columns(y=pl.when(pl.col("x") < 1).then("x")).write_csv() + "\n\n"
    with (
        patch.multiple(delimited, HEAD=1, POLARS_FROM=0, CHUNK=20_000),
        patch.object(csv, "reader", wraps=csv.reader) as slow,
    ):
        data = prepare(read_table(content.encode()))
    assert slow.call_count < 10  # for the head and its separator, but for none of 30 chunks
    assert data.dataset.ledger.left_out == {"name": "names"}
    np.testing.assert_array_equal(data.data.y, values[values < 1])


@settings(max_examples=300)
@given(st.lists(st.text(st.characters(categories=["L", "S"], min_codepoint=160), min_size=1)))
def test_valid_utf8_is_never_taken_for_another_encoding(words):
    content = ",".join(["x", *words]).encode() + b"\n"
    assert lines.LineReader(io.BytesIO(content), None).take(0) == content


scraps = st.lists(cell | st.sampled_from([*",;\t\n\n\r ", "x,y\n"])).map("".join)
encoded = st.builds(str.encode, scraps, st.sampled_from(["utf-8", "utf-16", "gb18030"]))


@settings(max_examples=400)
@given(files() | encoded | st.binary(), st.booleans())
def test_any_bytes_give_finite_data_or_our_own_error(content, classes):
    try:
        data = prepare(read_table(content), classes=classes)
    except InputError as error:
        sentences = [error.explain(lang) for lang in ("en", "zh", "ru")]
        assert all(sentences)
    else:
        assert np.isfinite(np.c_[data.data.X, data.data.y]).all()
        assert data.data.X.shape == (data.dataset.ledger.rows_used, len(data.encoding.names))
        assert len(data.describe("zh")) == len(data.describe("ru"))
