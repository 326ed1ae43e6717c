"""One prediction for each row, derived columns, and the table that `predict --out` writes."""

import io
from unittest.mock import patch

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

import slopewise as sw
from slopewise.api import scored_table
from slopewise.api.inputs import gather
from slopewise.errors import InputError
from slopewise.tables.read import delimited, source

NAN = np.nan
FRAME = pd.DataFrame({"g": ["a", "b"] * 5, "x": range(10), "z": np.arange(10) ** 2 % 7})
FRAME["y"] = 100 * (FRAME.g == "b") + FRAME.x + 2 * FRAME.z


@pytest.fixture
def model(tmp_path):
    sw.fit(FRAME).save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.fixture
def predict(run_cli, model, tmp_path):
    def run(text, *options):
        (path := tmp_path / "new.csv").write_text(text, "utf-8")
        return run_cli("predict", model, path, *options)

    return run


@pytest.mark.parametrize(
    ("text", "expected", "told"),
    [
        ("a,,\na,2,0\nb,3,0\n", [NAN, 2, 103], "line 1: “x” is missing"),
        ("a,tbd,tbd\na,2,0\nb,3,0\n", [NAN, 2, 103], "line 1: “x” is not a finite number"),
        ("g,x,z\na,tbd,tbd\na,2,0\n", [NAN, 2], "line 2: “z” is not a finite number"),
        (
            "g,x,z\nc,1,0\nb,2,0\n",
            [NAN, 102],
            "line 2: “g” has a category that the model has never",
        ),
        ("Plan\n\ng,x,z\na,1,0\n", [1], "Skipped 1 line above"),
        ("n,g,x,z\n" + "n,a,123,1\n" * 6 + "Total,a,738,6\n", [125] * 6 + [750], ""),
    ],
)
def test_each_row_gets_a_line_and_each_empty_one_a_reason(predict, text, expected, told):
    status, out, err = predict(text)
    assert (status, told in err) == (0, True)
    assert pd.read_csv(io.StringIO(out)).predicted_y.tolist() == approx(expected, nan_ok=True)


def test_in_python_an_unknown_category_is_one_warning():
    with pytest.warns(UserWarning, match=r"row 1: .*never seen, such as “c”") as caught:
        values = sw.fit(FRAME).predict({"g": ["c", "a"], "x": ["?!", 2], "z": [0, 0]})
    assert [warning.filename for warning in caught] == [__file__]
    assert values == approx([NAN, 2], nan_ok=True)


def test_a_series_is_one_row_by_its_labels():
    run = sw.fit(FRAME[["x", "z", "y"]])
    assert run.predict(FRAME[["z", "y", "x"]].iloc[3]) == approx(run.predict(FRAME)[3:4])
    single = sw.fit(FRAME[["x", "y"]])
    assert single.predict(FRAME.iloc[3]) == approx(single.predict(FRAME.x)[3:4])
    with pytest.raises(InputError, match="needs the column “z”"):
        run.predict(FRAME[["x", "y"]].iloc[3])


def test_the_model_keeps_its_decimal_marks(tmp_path):
    sw.fit(b"x;y\n1,5;3\n2,25;4,5\n4;8\n").save(tmp_path / "model.json")
    model = sw.load(tmp_path / "model.json")
    assert model.predict(b'x,n\n"1,125",a\n') == approx([2.25])
    assert model.predict(b"x,n\n1.5,a\n1.125,b\n") == approx([3, 2.25])
    with pytest.raises(InputError, match="decimal="):
        model.predict(b"x,n\n1.125,a\n")


@pytest.fixture
def ads(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(1, 3, (400, 2)), columns=["tv", "radio spend"])
    tv, radio = frame.to_numpy().T
    frame["sales"] = np.exp(1 + 0.5 * tv + 2 * tv * radio - tv**2)
    frame.loc[7, "tv"] = NAN
    frame.to_csv(tmp_path / "ads.csv", index=False)
    return tmp_path / "ads.csv"


@pytest.mark.parametrize("stream_from", [0, 10**9])
def test_derived_columns_are_fitted_and_kept(ads, stream_from, run_cli, tmp_path):
    options = ["--target", "log(sales)", "--features", "tv,TV*`radio spend`,tv^2"]
    with (
        patch.multiple(delimited, HEAD=1, CHUNK=5000),
        patch.object(source, "STREAM_FROM", stream_from),
    ):
        assert run_cli("fit", ads, *options, "--save", tmp_path / "m.json").status == 0
    model = sw.load(tmp_path / "m.json")
    assert [*model.coef.values(), model.intercept] == approx([0.5, 2, -1, 1])
    assert model.predict({"tv": 2, "radio spend": 3}) == model.predict(b"2,3\n") == approx([10])


def test_a_derived_columns_gaps_are_told_as_its_inputs(ads):
    [note] = (n for n in sw.fit(ads, features=["tv", "tv*`radio spend`"]).source.notes if n.rows)
    assert (note.columns, note.lines) == (("tv",), (9,))


def test_the_source_of_a_derived_target_is_no_feature(ads):
    assert sw.fit(ads, target="log(sales)").names == ("tv", "radio spend")


def test_a_column_whose_name_looks_like_an_expression_is_that_column():
    table = {"a": [1, 2, 3], "b": [1, 1, 2], "a*b": [5, 0, 1], "y": [10, 0, 2]}
    assert sw.fit(table, features="a*b").coef == approx([2])


@pytest.mark.parametrize(
    ("feature", "message"),
    [
        ("log(x-3)", "line 2"),
        ("x*zz", "no column “zz”"),
        ("x*", "missing at character"),
        ("2*3", "no column"),
    ],
)
def test_a_bad_derived_column_is_named(feature, message):
    with pytest.raises(InputError, match=message):
        sw.fit(FRAME.to_csv(index=False).encode(), features=feature)


def test_a_row_where_an_expression_is_undefined_gets_no_prediction():
    run = sw.fit(FRAME[1:], features="log(x)")
    with pytest.warns(UserWarning, match="not a finite number"):
        assert np.isnan(run.predict({"x": [1, -1]})).tolist() == [False, True]


@pytest.mark.parametrize("as_table", [True, False])
def test_a_text_target_gives_class_codes(as_table):
    labels = ["oak", "elm", "ash", "elm", "oak", "ash"]
    X, y = ({"x": range(6), "tree": labels}, None) if as_table else (range(6), labels)
    data = gather(X, y, None, None, None, None, sw.mse, {}, classes="if_text")
    assert (data.classes, data.data.y.tolist()) == (("ash", "elm", "oak"), [2, 1, 0, 1, 2, 0])


def test_another_table_is_read_like_the_fitted_one():
    fitted = sw.fit(FRAME, drop="z").source
    other = fitted.like(b"y,x,g\n1,2,b\n2,3,c\n,4,a\n5,6,a\n", {})
    assert (other.data.in_memory.X.tolist(), other.to_dict()["rows_dropped"]) == (
        [[1, 2], [0, 6]],
        2,
    )
    assert [place.describe() for place in other.lines([1])] == ["line 5"]


NEW = "code,note,g,x,z,y\n007,=1+1,a,1.50,0,2\n12,北京,c,2,0,\n"


def test_a_workbook_keeps_text_as_text(predict, tmp_path):
    assert predict(NEW, "--out", tmp_path / "s.xlsx")[:2] == (0, "")
    sheet = openpyxl.load_workbook(tmp_path / "s.xlsx").active
    header, first, second = sheet.values
    assert header == ("code", "note", "g", "x", "z", "y", "predicted_y", "residual")
    assert first == ("007", "=1+1", "a", 1.5, 0, 2, approx(1.5), approx(0.5))
    assert (second, sheet["B2"].data_type) == (("12", "北京", "c", 2, 0, None, None, None), "s")


def test_csv_and_parquet_keep_the_cells_too(predict, tmp_path):
    predict(NEW, "--out", tmp_path / "s.csv")
    rows = (tmp_path / "s.csv").read_text("utf-8-sig").splitlines()
    assert (rows[1].split(",")[:6], rows[2]) == (
        ["007", "'=1+1", "a", "1.50", "0", "2"],
        "12,北京,c,2,0,,,",
    )
    with (
        patch.multiple(delimited, HEAD=1, CHUNK=2000, POLARS_FROM=0),
        patch.object(source, "STREAM_FROM", 0),
    ):
        predict(NEW.replace("\n", "\n" + "5,n,b,1,0,1\n" * 500, 1), "--out", tmp_path / "s.parquet")
    frame = pd.read_parquet(tmp_path / "s.parquet")
    assert (frame.z.dtype, frame.x.dtype) == (int, float)
    assert frame.iloc[500].tolist() == ["007", "=1+1", "a", 1.5, 0, 2, approx(1.5), approx(0.5)]


@pytest.mark.parametrize("kind", ["xlsx", "parquet"])
@pytest.mark.parametrize("out", ["xlsx", "parquet", "csv"])
def test_typed_input_keeps_its_types(kind, out, run_cli, model, tmp_path):
    frame = FRAME.assign(day=pd.date_range("2024-01-01", periods=10), x=FRAME.x / 3, ok=True)
    path = tmp_path / f"s.{out}"
    getattr(frame, "to_excel" if kind == "xlsx" else "to_parquet")(
        tmp_path / f"in.{kind}", index=False
    )
    assert run_cli("predict", model, tmp_path / f"in.{kind}", "--out", path).status == 0
    read = {
        "xlsx": pd.read_excel,
        "parquet": pd.read_parquet,
        "csv": lambda p: pd.read_csv(p, parse_dates=["day"]),
    }
    pd.testing.assert_frame_equal(
        read[out](path)[frame.columns], frame, check_dtype=False, rtol=1e-14
    )


def test_cells_that_csv_has_no_type_for_are_written_as_text(run_cli, model, tmp_path):
    frame = FRAME.assign(wait=pd.Timedelta(hours=3), tags=[[1, 2]] * 10)
    frame.to_parquet(tmp_path / "in.parquet")
    run_cli("predict", model, tmp_path / "in.parquet", "--out", tmp_path / "s.csv")
    assert pd.read_csv(tmp_path / "s.csv").loc[0, "wait":"tags"].tolist() == ["3:00:00", "[1, 2]"]


@pytest.mark.parametrize(("out", "ms"), [("s.csv", 2**62), ("s.xlsx", 2**62), ("s.xlsx", 2**49)])
def test_a_date_that_cannot_be_written_is_named(out, ms, run_cli, model, tmp_path):
    FRAME.assign(day=np.full(10, ms, "M8[ms]")).to_parquet(tmp_path / "in.parquet")
    status, _, err = run_cli("predict", model, tmp_path / "in.parquet", "--out", tmp_path / out)
    assert (status, "has a date too far" in err, (tmp_path / out).exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("new.csv", "would destroy"),
        ("s.html", "known endings"),
        ("s.xlsx", "at most 1 rows"),
        ("no/s.csv", "folder"),
    ],
)
def test_a_bad_output_is_refused_and_nothing_is_written(
    predict, name, message, tmp_path, monkeypatch
):
    monkeypatch.setattr(scored_table, "SHEET_ROWS", 1)
    status, _, err = predict(NEW, "--out", tmp_path / name)
    assert (status, message in err) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "new.csv"]
    assert (tmp_path / "new.csv").read_text("utf-8") == NEW
