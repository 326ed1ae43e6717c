"""Choosing columns and rows, and repeating the choice on a new table."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import slopewise as sw
from slopewise.api.inputs import gather
from slopewise.api.tabular import open_for
from slopewise.errors import InputError
from slopewise.tables import Encoding, read_table
from slopewise.tables.read import frames

NAN = np.nan
FLATS = "area,city,price\n50,Tver,1\n60,Omsk,2\n70,Tver,3\n80,Omsk,4\n"


def prepare(source, target=None, features=None, weights=None, classes=False, **options):
    loss = sw.logistic if classes else sw.mse
    return gather(source, None, target, features, None, weights, loss, options)


def read(text):
    return read_table(text.encode())


def column(*cells):
    return read("x,z,y\n" + "".join(f"{cell},{n},{n}\n" for n, cell in enumerate(cells)))


@pytest.mark.parametrize(
    ("file", "target", "rows", "left_out", "r2"),
    [
        ("penguins.csv", "body_mass_g", 333, {}, 0.8768138099),
        ("Auto.csv", "MPG", 392, {"name": "names"}, 0.8214780765),
        ("winequality-red.csv", None, 1599, {}, 0.3605517030),
        ("engel.csv", None, 235, {}, 0.8303645671),
    ],
)
def test_reference_tables(shared, file, target, rows, left_out, r2):
    data = prepare(read_table(shared / "data" / file), target)
    [squares] = np.linalg.lstsq(np.c_[data.data.X, np.ones(rows)], data.data.y)[1]
    assert 1 - squares / (rows * data.data.y.var()) == pytest.approx(r2, abs=1e-10)
    assert data.dataset.ledger.left_out == left_out
    assert ("target" in [note.code for note in data.notes]) == (target is None)


def test_a_reference_table_with_no_header(shared):
    path = shared / "data" / "banknote_authentication.csv"
    data = prepare(read_table(path), "5", classes=True)
    np.testing.assert_array_equal(np.c_[data.data.X, data.data.y], np.loadtxt(path, delimiter=","))


def test_every_choice_is_told():
    data = prepare(
        read(
            ",day,name,city,land,area,notes,price\n"
            "0,2024-01-05,Ann,Tver,RU,50,,1\n1,2024-01-06,Bob,Omsk,RU,?,,2\n"
            "2,2024-01-07,Cat,Tver,RU,70,,3\n3,2024-01-08,Dan,Omsk,RU,80,,4\n"
            "4,2024-01-09,Eve,tver,RU,90,,5\n"
        )
    )
    assert (data.encoding.names, data.encoding.sources) == (["city=Tver", "area"], ["city", "area"])
    assert data.describe("en") == [
        "The target is the last column, “price”. Choose another with target=.",
        "Dropped 1 row with a missing value in “area” (taken as missing: “?”).",
        "“city” has 2 categories, each compared with the baseline “Omsk”.",
        "In “city”, “tver” was merged with the usual spelling.",
        "Left out “column1”: row labels, as pandas or R saves them.",
        "Left out “day”: dates or times.",
        "Left out “name”: names or text with too many different values.",
        "Left out “land”: the same text in every row that is used.",
        "Left out “notes”: no values.",
    ]


@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "?", "NaN", "#DIV/0!", "-", "None", "н/д"])
def test_missing_values_drop_their_row(gap):
    data = prepare(column(1, gap, 3, 7))
    assert (data.data.y.tolist(), data.dataset.ledger.rows_dropped) == ([0, 2, 3], 1)


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["None", "Shed"] * 2, ["x=Shed"]),
        (["+", "-"] * 2, ["x=-"]),
        (["AA", "Aa", "aa"] * 2, ["x=Aa", "x=aa"]),
        (["10", "2", "2.0", "12+"] * 3, ["x=10", "x=12+"]),
        (["TRUE", "false"] * 2, ["x"]),
        (["ill", "ill", "late", *[""] * 5], ["x=ill", "x=late"]),
        ([*range(40), *(f"PC {n}" for n in range(25))], []),
    ],
)
def test_text_columns(cells, names):
    assert prepare(column(*cells)).encoding.names == [*names, "z"]


def test_a_category_seen_only_in_dropped_rows_gets_no_column():
    assert prepare(read(FLATS + ",Perm,5\n" + FLATS.partition("\n")[2])).encoding.names == [
        "area",
        "city=Tver",
    ]


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (column(0, 1, "one", 1, 0, 1), {}, "Line 4, column “x”: “one” is not a number"),
        (column(1, "1_0"), {}, "Line 3, column “x”: “1_0”"),
        (column(1.5, 2.5, '"3,5"'), {}, "Line 4.*decimal="),
        (column(1, "inf"), {}, "Line 3, column “x”: the number is infinite"),
        (read("about 3,8.5,2,0\n4,8,2,1\n5,7,1,1\n"), {}, "Line 1.*about 3"),
        (read_table({"x": [1, 2, "b"], "y": [1, 2, 3]}), {}, "Row 3, column “x”: “b”"),
        (read("x,y\n1,\n,2\n"), {}, "No row is usable"),
        (read("y\n1\n2\n"), {}, "no column to predict “y” from"),
        (read("name,y\nAnn,1\nBob,2\n"), {}, "No column is left.*“name”: names"),
        (read(FLATS), {"target": "prise"}, "Did you mean “price”"),
        (read(FLATS), {"features": ["floor"]}, "has “area”, “city” and “price”"),
        (read(FLATS), {"features": ["price"]}, "cannot also be a feature"),
        (read(FLATS), {"target": "city"}, "loss='logistic'"),
        (column("a", "b", "c"), {"target": "x"}, "holds text"),
        (column("1.2.2024", "2.2.2024"), {"target": "x"}, "dates"),
        (read(FLATS), {"classes": True}, "“1”, “2”, “3” and “4”"),
        (read(FLATS), {"weights": [1, 2]}, "4 rows"),
        (column(1, -1), {"weights": "x"}, "Line 3.*negative"),
    ],
)
def test_bad_choices_are_named(table, arguments, message):
    with pytest.raises(InputError, match=message) as caught:
        prepare(table, **arguments)
    assert len({caught.value.explain(lang) for lang in ("en", "zh", "ru")}) == 3


@pytest.mark.parametrize(
    ("no", "yes"), [("no", "yes"), ("нет", "да"), ("否", "是"), ("False", "True"), ("2", "10")]
)
def test_two_classes(no, yes):
    data = prepare(column(yes, no, "NA", yes), "x", classes=True)
    assert (data.data.y.tolist(), data.classes) == ([1, 0, 1], (no, yes))


def test_weights_follow_their_rows():
    table = read("x,y,w\n1,2,5\n,3,6\n3,4,7\n")
    by_name = prepare(table, weights="W")
    assert (by_name.target, by_name.encoding.names) == ("y", ["x"])
    assert by_name.data.weights * 6 == pytest.approx([5, 7])
    assert prepare(
        table, features="x", target="y", weights=[1, 2, 3]
    ).data.weights * 2 == pytest.approx([1, 3])


@pytest.mark.parametrize("polars_from", [1, 100])
@pytest.mark.parametrize(
    "make",
    [dict, pd.DataFrame, lambda c: pd.DataFrame(c).convert_dtypes(), pl.LazyFrame, pa.table],
)
def test_any_frame(make, polars_from, monkeypatch):
    monkeypatch.setattr(frames, "POLARS_FROM", polars_from)
    columns = {
        "n": [1, None, 3, 4, 5, 6],
        "city": ["a", "b", "b", None, "a", "b"],
        "lift": [True, True, False, True, False, None],
        "day": np.arange(6).astype("datetime64[D]").astype("datetime64[us]"),
        "y": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
    }
    columns = {
        name: np.concatenate([c, *[c[:3:2]] * 4]) if name == "day" else c + c[:3:2] * 4
        for name, c in columns.items()
    }
    data = prepare(read_table(make(columns)))
    assert (data.data.X[:3].tolist(), data.data.y[:3].tolist()) == (
        [[1, 0, 1], [3, 1, 0], [5, 0, 0]],
        [0.1, 0.3, 0.5],
    )
    assert data.dataset.ledger.left_out == {"day": "date"}
    numeric = prepare(read_table(make({name: columns[name] for name in "ny"})))
    assert numeric.data.X[:5, 0].tolist() == [1, 3, 4, 5, 6]


def test_a_large_numeric_frame_is_not_copied():
    values = np.random.default_rng(0).normal(size=(100_000, 4))
    data = prepare(read_table(pd.DataFrame(values, copy=False)), 3)
    assert np.shares_memory(data.data.X, values)
    assert data.encoding.names == ["0", "1", "2"]
    run = sw.fit(pd.DataFrame(values, copy=False), np.arange(100_000))
    assert np.shares_memory(run.source.data.X, values)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"x": [1], "y": [1, 2]}, "“y” has 2 values"),
        ({"x": 1}, "flat list"),
        ({}, "empty"),
        (42, "type int"),
        (pd.Series([1]), "type Series"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "same name"),
    ],
)
def test_bad_frames_are_named(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


def stored(table, **arguments):
    return Encoding.from_dict(
        json.loads(json.dumps(prepare(table, **arguments).encoding.to_dict()))
    )


def encoded(encoding, text):
    _, tables = open_for(encoding, (), text.encode(), {})
    X, _, fault = tables.reduce(encoding.apply, None)
    if fault and np.isnan(X).any(axis=1).all():
        raise fault
    return X


@pytest.mark.parametrize(
    ("features", "text", "expected"),
    [
        (None, "city,extra,AREA\n TVER ,x,1\nomsk,x,2\n", [[1, 1], [2, 0]]),
        (None, "area,city,price\n1,Tver,oops\n,,\n2,NA,\n", [[1, 1], [NAN, NAN], [2, NAN]]),
        (None, "area,city\n1,Tver\n1,Итого\n2,Omsk\n", [[1, 1], [1, NAN], [2, 0]]),
        (None, "area,city\n,\n", [[NAN, NAN]]),
        (None, "area,city\n,Tver\n", [[NAN, 1]]),
        (None, "1,Tver\n2,Omsk\n", [[1, 1], [2, 0]]),
        (None, ",\n1,Tver\n", [[NAN, NAN], [1, 1]]),
        (None, "1,Tver,9\n", [[1, 1]]),
        (["area"], "area\n\n1\n\n2\n\n", [[NAN], [1], [NAN], [2]]),
        (["area"], "1\n\n2\n", [[1], [NAN], [2]]),
        (["area"], "area\nNA\n", [[NAN]]),
        (["city"], "city\nTver\n\nTver\n", [[1], [NAN], [1]]),
        (["city"], "Tver\nOmsk\n", [[1], [0]]),
    ],
)
def test_a_new_table_gets_one_row_of_features_for_each_of_its_rows(features, text, expected):
    np.testing.assert_array_equal(encoded(stored(read(FLATS), features=features), text), expected)


def test_numbers_that_were_categories_stay_so():
    frame = pd.DataFrame({"class": pd.Categorical([1, 2, 3, 1]), "y": [1, 2, 3, 4]})
    encoding = stored(read_table(frame))
    assert encoding.names == ["class=2", "class=3"]
    assert encoded(encoding, "class\n3.0\n1\n").tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("area,city\n2,Perm\n", "Line 2, column “city”.*“Perm”.*“Omsk” and “Tver”"),
        ("area,town\n1,Tver\n", "needs the column “city”"),
        ("area,city\nbig,Tver\n", "Line 2, column “area”: “big”"),
        ("1,2,3,4\n", "no header"),
    ],
)
def test_a_new_table_that_does_not_fit_is_named(text, message):
    with pytest.raises(InputError, match=message):
        encoded(stored(read(FLATS)), text)


VERSION_1 = {
    "version": 1,
    "features": [
        {"column": "area", "categories": None},
        {"column": "city", "categories": ["Omsk", "Tver"]},
    ],
    "columns": ["area", "city", "price"],
    "target": "price",
}


def test_the_stored_form_is_stable():
    assert prepare(read(FLATS)).encoding == Encoding.from_dict(VERSION_1)
    assert Encoding.from_dict(VERSION_1).names == ["area", "city=Tver"]


@pytest.mark.parametrize(
    "change",
    [
        {"version": 3},
        {"features": []},
        {"features": [{"column": "city", "categories": ["a"]}]},
        {"features": [{"column": "city", "categories": ["a", ["b"]]}]},
        {"features": [{"column": "floor", "categories": None}]},
        {"columns": "area"},
        {"target": None},
    ],
)
def test_a_damaged_stored_form_is_refused(change):
    with pytest.raises(InputError, match=r"damaged|newer"):
        Encoding.from_dict(VERSION_1 | change)


def test_an_index_that_pandas_stored_in_parquet_is_not_the_target():
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [4, 5, 7]}, index=[9, 2, 4])
    data = prepare(read_table(frame.to_parquet()))
    assert (data.target, data.dataset.ledger.left_out) == ("y", {"__index_level_0__": "index"})


def test_masked_values_are_missing():
    table = read_table({"x": np.ma.masked_less([1, -999, 3], 0), "y": [4, 5, 6]})
    assert prepare(table).data.y.tolist() == [4, 6]
