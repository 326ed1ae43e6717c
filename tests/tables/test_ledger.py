"""Every line and column is used, or is recorded with its reason."""

import json
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import slopewise as sw
from slopewise.api.inputs import gather
from slopewise.errors import InputError
from slopewise.tables.read import delimited, source


def csv(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()


def read(table, target=None, features=None, drop=None, weights=None, **reading):
    return gather(table, None, target, features, drop, weights, sw.mse, reading)


def lines_of(data, code):
    return [line for note in data.notes if note.code == code for line in note.lines]


CELL = st.sampled_from(["1", "2", "7.5", "40", "", "NA"])
ROW = st.tuples(st.sampled_from(["a", "b", "Total", "", "NA"]), CELL, CELL, CELL, CELL).map(
    ",".join
)
OTHER = st.sampled_from(
    ["", ",,,,", "g,u,v,w,y", "Source: a survey", "# checked", "nan," * 4 + "nan"]
)


@settings(max_examples=100)
@given(
    st.lists(ROW | ROW | OTHER, max_size=40),
    st.integers(0, 4),
    st.sampled_from([{}, {"weights": "w"}, {"features": ["u", "g"]}, {"drop": "v"}]),
)
def test_the_counts_add_up_whole_and_in_chunks(tmp_path_factory, lines, repeats, options):
    lines = [f"{'ab'[n % 2]},{n % 5},{n * n % 7},{n % 3},{n}" for n in range(8)] + lines * repeats
    path = tmp_path_factory.getbasetemp() / "counted.csv"
    path.write_text("A title\ng,u,v,w,y\n" + "\n".join(lines) + "\n")
    with patch.multiple(delimited, HEAD=1, CHUNK=1000):
        whole = read(path, **options)
        with patch.object(source, "STREAM_FROM", 0):
            streamed = read(path, **options)
    told = whole.to_dict()
    assert streamed.to_dict() == told
    filled = [n for n, line in enumerate(lines, 3) if line.strip(",")]
    assert told["rows_used"] + told["rows_dropped"] + told["rows_skipped"] == len(filled)

    used = whole.lines(range(whole.data.rows))
    assert streamed.lines(range(whole.data.rows)) == used
    lost = [note for note in whole.notes if note.code not in ("titles", "unproven_total")]
    assert sorted([*(p.number for p in used), *(n for note in lost for n in note.lines)]) == filled
    columns = {*whole.encoding.sources, "y", options.get("weights", "y")}
    assert sorted([*columns, *told["columns_left_out"]]) == [*"guvwy"]


def test_json_and_text_tell_the_same_notes(run_cli, tmp_path):
    (path := tmp_path / "t.csv").write_bytes(
        csv(["id", "x", "y"], *([n, n * n % 7, 3 * n] for n in range(1, 9)), [9, "?", 1])
        + b"* draft\n"
    )
    told = json.loads(run_cli("fit", path, "--json").out)
    assert (told["rows_used"], told["rows_dropped"], told["rows_skipped"]) == (8, 1, 1)
    notes = {note["code"]: (note["lines"], note["columns"]) for note in told["notes"]}
    assert notes == {
        "remarks": ([11], []),
        "target": ([], ["y"]),
        "dropped": ([10], ["x"]),
        "left_out.identifier": ([], ["id"]),
    }
    text = run_cli("fit", path).out
    assert all(sentence in text for sentence in ["Skipped line 11", "“?”", "Left out “id”"])


def gappy(missing, rows=40, cell=""):
    """Columns p and q, each lacking these rows."""
    p, q = (
        [cell if n in gaps else n * k % 11 for n in range(rows)]
        for gaps, k in zip(missing, (3, 5), strict=True)
    )
    return csv("xpqy", *([n, p[n], q[n], 2 * n + n % 3] for n in range(rows)))


@pytest.mark.parametrize(
    ("missing", "rows", "left_out"),
    [
        ((range(10), ()), 30, []),  # just a quarter
        ((range(11), ()), 40, ["p"]),
        ((range(7), range(7, 13)), 34, ["p"]),
        ((range(20), range(20, 40)), 40, ["p", "q"]),
    ],
)
def test_gaps_may_cost_a_quarter_of_the_rows(missing, rows, left_out):
    data = read(gappy(missing))
    assert (data.data.rows, data.to_dict()["columns_left_out"], data.findings) == (
        rows,
        left_out,
        [],
    )


def test_only_rows_with_a_target_count():
    rows = [[n, "", ""] if n % 2 else [n, n * n % 7, n] for n in range(40)]
    assert read(csv("xpy", *rows)).data.names == ("x", "p")


def test_a_named_column_keeps_its_gaps_and_the_loss_is_a_finding():
    table = gappy((range(30), ()))
    [finding] = read(table, features=["x", "p"]).findings
    assert (finding.code, finding.numbers) == ("rows_lost", {"lost": 30, "rows": 40, "kept": 40})
    assert read(table, features=["x", "p"], **finding.remedy).data.rows == 40
    [finding] = read(table, drop=["x", "q"]).findings  # The last feature is never left out.
    assert (finding.code, finding.remedy) == ("rows_lost", {})


@pytest.mark.parametrize(
    ("labels", "names"),
    [(["EU", "NA", "SA"], ["g=NA", "g=SA"]), (["", "own"], ["g=own"]), (["", "TRUE"], ["g=TRUE"])],
)
def test_in_text_a_common_gap_is_a_category(labels, names, tmp_path):
    rows = [[labels[n % len(labels)], n, n + 10 * (n % len(labels))] for n in range(24)]
    run = sw.fit(table := csv("gxy", *rows))
    assert run.model.coef == approx({**{n: 10 * i for i, n in enumerate(names, 1)}, "x": 1})
    run.save(tmp_path / "model.json")
    assert sw.load(tmp_path / "model.json").predict(table) == approx([row[2] for row in rows])


def test_a_rare_na_is_missing_in_a_file_unless_the_user_or_a_frame_says_otherwise():
    frame = pd.DataFrame({"g": ["NA", *["EU", "SA"] * 5], "y": range(11)})
    file = frame.to_csv(index=False).encode()
    assert [
        read(t, **o).data.rows for t, o in [(file, {}), (file, {"missing": ""}), (frame, {})]
    ] == [10, 11, 11]


@pytest.mark.parametrize("code", [-999, 9999, -200, -99.9])
def test_a_code_for_a_gap_is_found_and_its_remedy_works(code, run_cli, tmp_path):
    rows = [["NA" if n == 5 else "ab"[n % 2], code if n % 9 == 4 else n, 3 * n] for n in range(30)]
    (path := tmp_path / "t.csv").write_bytes(csv("gxy", *rows))
    [finding] = read(path).findings
    assert (finding.code, finding.remedy) == ("missing_code", {"missing": ["NA", str(code)]})
    model = tmp_path / "model.json"
    told = json.loads(
        run_cli("fit", path, "--missing", f"NA,{code}", "--json", "--save", model).out
    )
    assert (told["coef"]["x"], told["rows_used"]) == (approx(3), 26)
    assert np.isnan(sw.load(model).predict({"g": "a", "x": code}))


@pytest.mark.parametrize(
    "values", [[99, 99, 18, 45, 80], [-999, 1, 2, 3], [-100, -100, -40, 30], [999, 999, 1, 1]]
)
def test_ordinary_extremes_are_no_codes(values):
    assert read({"x": values, "y": range(len(values))}).findings == []


def report(labels, groups=(6, 5, 7), seed=0):
    """Groups of shops, each followed by its total, and then the total of all."""
    random, rows, shops = np.random.default_rng(seed), [], []
    for g, size in enumerate(groups):
        group = random.uniform([5, 0, 100], [50, 1, 900], (size, 3)).round(2)
        rows += [[f"shop {g}-{n}", *row] for n, row in enumerate(group)]
        shops.append(group)
        if labels[0]:
            rows.append([labels[0].format(g), *totals(group)])
    return [["shop", "ads", "share", "sales"], *rows, [labels[1], *totals(np.vstack(shops))]]


def totals(rows):
    return round(rows[:, 0].sum(), 2), round(rows[:, 1].mean(), 2), round(rows[:, 2].sum(), 2)


@pytest.mark.parametrize(
    "labels",
    [
        (None, "Total 2024"),
        (None, "All"),
        (None, ""),
        ("Zone {} Total", "Company"),
        ("Zone {}", "All"),
        ("小计", "合计"),
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", range(3))
def test_totals_are_known_by_their_numbers(labels, seed):
    data = read(csv(*report(labels, seed=seed)))
    assert lines_of(data, "totals") == ([8, 14, 22, 23] if labels[0] else [20])
    assert data.data.rows == 18


def test_a_total_may_stand_above_its_rows():
    header, *rows, total = report((None, "World"))
    assert lines_of(read(csv(header, total, *rows)), "totals") == [2]
    rows = [
        row
        for n in range(3)
        for row in (["合计", 30 + 3 * n, 75], ["男", 10 + n, 35], ["女", 20 + 2 * n, 40])
    ]
    assert lines_of(read(csv("gxy", *rows)), "totals") == [2, 5, 8]


def test_a_label_alone_is_no_proof():
    data = read(
        csv(
            ["firm", "x", "y"], ["BP", 20, 31], ["Shell", 24, 45], ["Eni", 9, 12], ["Total", 22, 38]
        )
    )
    assert (data.data.rows, lines_of(data, "unproven_total")) == (4, [5])


def test_a_name_that_has_the_word_total_is_data():
    random = np.random.default_rng(0)
    for n in range(200):
        rows = [[f"film {i}", *random.lognormal(3, 1, 3).round(n % 2)] for i in range(12)]
        rows[n % 12][0] = "Total Recall"
        assert read(csv("nabc", *rows)).data.rows == 12


def test_many_names_may_have_the_word_total():
    cells = np.random.default_rng(0).integers(1, 99, (2000, 2))
    rows = ([f"Total care {n}", *row] for n, row in enumerate(cells))
    assert read(csv("nxy", *rows)).data.rows == 2000


def test_dollars_with_a_comma_are_thousands():
    assert read({"x": ["$1,200", "$950"], "y": [1, 2]}).data.X.ravel().tolist() == [1200, 950]


def test_random_tables_lose_no_row_to_a_coincidence():
    random = np.random.default_rng(0)
    for n in range(300):
        shape = random.integers(4, 15), random.integers(2, 5)
        cells = (
            random.integers(0, 6, shape) if n % 2 else random.lognormal(2, 1.5, shape).round(n % 3)
        )
        if n % 5 == 0:
            cells = cells * np.ones(shape[1])
            cells[:, 1] = cells[:, 0] * 12.75
        rows = ([f"n{i}", *row] for i, row in enumerate(cells))
        assert read(csv("nabcd"[: shape[1] + 1], *rows)).data.rows == len(cells)


def test_a_sorted_file_that_begins_with_totals_is_the_same_in_chunks(tmp_path):
    rows = [
        [label, n % 17, n % 17 + n % 3 + 5 * k]
        for k, label in enumerate(["合计", "男", "女"])
        for n in range(400)
    ]
    (path := tmp_path / "t.csv").write_bytes(csv("gxy", *rows))
    whole = read(path)
    with patch.multiple(delimited, HEAD=1, CHUNK=1000), patch.object(source, "STREAM_FROM", 0):
        assert read(path).to_dict() == whole.to_dict()
    assert whole.data.rows == 1200


@pytest.mark.parametrize(
    ("name", "values", "is_key"),
    [
        *[
            (n, range(1, 13), True)
            for n in ["id", "No", "№", "编号", "PassengerId", "Order", "S.No."]
        ],
        ("customer_id", range(907, 9000, 700), True),
        *[(name, range(1, 13), False) for name in ["day", "x", "acid", "Grid", "Week No"]],
        ("NO", [4, 31, 12, 77, 5, 140, 9, 23, 61, 18, 2, 95], False),
    ],
)
def test_a_counter_or_key_is_left_out_unless_it_is_named(name, values, is_key):
    table = {name: [*values], "dose": [n * n % 7 for n in range(12)], "y": range(12)}
    assert read(table).dataset.ledger.left_out == ({name: "identifier"} if is_key else {})
    assert read(table, features=[name]).data.names == (name,)


@pytest.mark.parametrize("index", ["customer", "__null_dask_index__"])
def test_an_index_in_parquet_is_neither_target_nor_feature(index):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [4, 5, 7]}, pd.Index([9, 2, 4], name=index))
    data = read(frame.to_parquet())
    assert (data.target, data.dataset.ledger.left_out) == ("y", {index: "index"})


@pytest.mark.parametrize(
    ("labels", "is_date"),
    [
        (["Market 1", "Market 2"], False),
        (["Марка 1", "Декор 2"], False),
        (["3 Maple", "4 Juniper"], False),
        (["March 1", "Sept. 2"], True),
        (["1 марта", "2 декабря"], True),
        (["01.2023", "11.2023"], True),
    ],
)
def test_labels_are_told_from_dates_and_features_gets_either(labels, is_date):
    table = csv("gxy", *([labels[n % 2], n, n % 5] for n in range(8)))
    assert read(table).dataset.ledger.left_out == ({"g": "date"} if is_date else {})
    assert read(table, features="g").encoding.features[0].categories in (labels, labels[::-1])


def test_features_gets_a_frames_dates():
    frame = pd.DataFrame({"day": pd.to_datetime(["2024-01-05", "2024-02-05"] * 3), "y": [1, 4] * 3})
    assert sw.fit(frame, features="day").predict(frame) == approx(frame.y)


@pytest.mark.parametrize(
    "labels", [["1.1", "1.10", "1.2"], ["AABB", "AaBb", "aabb"], ["007", "7", "70"]]
)
def test_labels_that_differ_stay_apart(labels):
    frame = pd.DataFrame({"g": labels * 4, "y": [1, 5, 9] * 4})
    file = frame.to_csv(index=False).encode()
    for run in sw.fit(frame.astype({"g": "category"})), sw.fit(file, categories="g"):
        assert (run.predict(file), run.predict(frame)) == (approx(frame.y), approx(frame.y))


def test_a_word_among_codes_is_refused_with_a_way_on():
    table = csv(["deck", "y"], *([n % 4, n] for n in range(30)), ["roof", 1])
    with pytest.raises(InputError, match="categories='deck'"):
        read(table)
    assert read(table, categories="deck").data.names[-1] == "deck=roof"


@pytest.mark.parametrize(
    ("text", "options", "first"),
    [
        ("o;x;y\n7,5;1.250;1\n3,5;2.125;2\n", {}, 1250),
        ("o;x;y\n2.5;1.250;1\n3.5;2.125;2\n", {}, 1.25),
        ("o;x;y\n7,5;1,250;1\n3,5;2,125;2\n", {}, 1.25),
        ('o,x,y\n"7,5",1.250,1\n"3,5",2.125,2\n', {"drop": "o"}, 1.25),
        ('o,x,y\n"1,2",1.250,1\n"1,3",2.125,2\n', {}, 1.25),
        ('o,x,y\n"7,5",1.250,1\n"3,5",2.125,2\n', {}, None),
        ("o;x;y\n03.2021;1,250;1\n04.2021;2,125;2\n", {}, None),
        ("o;x;y\n01.5;1.250;1\n02.5;2.125;2\n", {}, None),
        ("o;x;y\n7,5;1.250;1\n3,5;2.125;2\n", {"features": "x"}, None),
        ("o;x;y\n1.250;7;1\n2.125;8;2\n", {"drop": "o"}, 7),
    ],
)
def test_only_a_used_column_of_measurements_may_confirm_a_decimal_mark(text, options, first):
    if first is None:
        with pytest.raises(InputError, match=r"“x”.*decimal="):
            read(text.encode(), **options)
    else:
        assert read(text.encode(), **options).data.X[0, -1] == first


def test_amounts_in_two_currencies_are_refused():
    with pytest.raises(InputError, match=r"“x” mixes the units “\$” and “¥”"):
        read("x,y\n$5,1\n¥700,2\n$6,3\n".encode())


def test_a_ragged_row_is_not_a_comment_for_beginning_with_a_hash():
    with pytest.raises(InputError, match="Line 3 has 4 cells"):
        read(b"flat,x,y\n1 Mill Rd,1,2\n#7, Bay Rd,2,4\n2 Mill Rd,3,5\n3 Mill Rd,4,5\n")


def test_a_footer_without_a_line_end_is_a_remark():
    assert lines_of(read(b"x\ty\n1\t2\n2\t5\n4\t7\n\nPort of Leith, yearly tables"), "remarks") == [
        6
    ]


def test_spaces_may_align_the_numbers_before_a_tab():
    data = read(
        b'18.0   8   307.0\t"ford torino"\n15.0   6   350.0\t"fiat 128"\n9.0   4   97.0\t"vw"\n',
        "1",
    )
    assert data.data.X.tolist() == [[8, 307], [6, 350], [4, 97]]


@pytest.mark.parametrize(
    ("file", "options", "rows", "coef"),
    [
        ("choices-beside-points.csv", {"features": "x"}, 24, {"x": 3}),
        (
            "month-beside-decimal-commas.csv",
            {"drop": "Monat", "decimal": ","},
            24,
            {"Preis": -2000},
        ),
        ("missing-code.csv", {"missing": -999}, 36, {"temp": 2}),
        ("gappy-column.csv", {}, 40, {"size": 1.8195}),
        ("gappy-by-class.csv", {"loss": "logistic"}, 40, {"months": 0.132885}),
        ("no-complete-row.csv", {}, 100, {"area": 3.0003}),
        ("region-na.csv", {}, 18, {"region=NA": 20}),
        ("total-with-year.csv", {}, 20, {"ads": -0.1584}),
        ("sum-by-chance.csv", {}, 6, {"x": 1.0217}),
        ("footer-no-newline.tsv", {}, 6, {"x": 2}),
        ("row-counter.csv", {"loss": "logistic"}, 12, {"dose": 0.753456}),
        ("numbered-markets.csv", {}, 30, {"market=Market 2": 9, "market=Market 3": 18}),
        ("yes-or-blank.csv", {}, 30, {"smoker=yes": 9}),
        ("genotypes.csv", {}, 30, {"geno=AaBb": 9, "geno=aabb": 18}),
        ("codes-and-a-word.csv", {"categories": "deck"}, 60, {"x": 3}),
        ("spaces-then-tab.data", {"target": "1"}, 8, {"column2": 2}),
        ("number-header.xlsx", {}, 12, {"100": 3, "200": 2}),
        ("two-row-header.xlsx", {}, 12, {"Mass wet": 3, "Mass dry": 2}),
        ("hidden.xlsx", {}, 12, {"x": 2}),
    ],
)
def test_the_shared_cases(shared, file, options, rows, coef):
    told = sw.fit(shared / "cases" / file, **options).to_dict()
    assert told["rows_used"] == rows
    assert {name: told["coef"][name] for name in coef} == approx(coef, abs=5e-5)


@pytest.mark.parametrize("label", ["Zone {} Total", "Zone {}", "Subtotal"])
def test_subtotals_are_known_wherever_the_chunks_are_cut(label, tmp_path):
    groups = np.random.default_rng(1).integers(5, 90, 30)
    (path := tmp_path / "t.csv").write_bytes(csv(*report((label, "All"), groups)))
    whole = read(path)
    with patch.multiple(delimited, HEAD=1, CHUNK=2000), patch.object(source, "STREAM_FROM", 0):
        assert read(path).to_dict() == whole.to_dict()
    assert (whole.data.rows, whole.to_dict()["rows_skipped"]) == (groups.sum(), 31)


@pytest.mark.parametrize("shops", [18, 51, 700])
@pytest.mark.parametrize(("excess", "skipped"), [(0, [2]), (0.03, [])])
def test_a_first_row_is_a_total_if_it_sums_all_the_chunks(shops, excess, skipped, tmp_path):
    header, *rows, (label, *sums) = report((None, "World"), [shops])
    first = [label, *(round(each * (1 + excess), 2) for each in sums)]
    (path := tmp_path / "t.csv").write_bytes(csv(header, first, *rows))
    whole = read(path)
    with patch.multiple(delimited, HEAD=1, CHUNK=2000), patch.object(source, "STREAM_FROM", 0):
        assert read(path).to_dict() == whole.to_dict()
    assert (lines_of(whole, "totals"), whole.data.rows) == (skipped, shops + 1 - len(skipped))


@pytest.mark.parametrize("under", [["-,-,-"], ["--,—,--"], ["----,---,:--:"], [",m,kg", "-,-,-"]])
def test_dashes_under_the_header_are_skipped(under):
    data = read("\n".join(["g,x,y", *under, "a,1,2", "b,2,5", "a,4,7", "b,5,9"]).encode())
    told = data.to_dict()
    assert (told["rows_used"], told["rows_dropped"], told["rows_skipped"]) == (4, 0, len(under))


def test_codes_for_a_gap_are_counted_across_chunks(tmp_path):
    # -200 is the lowest number of its own chunks, but not of the table.
    values = [-200 if n in (5, 9) else -9999 if n in (300, 700) else n % 13 for n in range(800)]
    (path := tmp_path / "t.csv").write_bytes(csv("xy", *zip(values, range(800), strict=True)))
    with patch.multiple(delimited, HEAD=1, CHUNK=1000), patch.object(source, "STREAM_FROM", 0):
        [finding] = read(path).findings
    assert finding.numbers == read(path).findings[0].numbers == {"codes": ["-9999"], "cells": 2}


def test_a_table_of_signs_has_no_underline():
    table = csv(["a", "b", "y"], *["---", "+-+", "-++", "++-"] * 2)
    assert sw.fit(table, loss="logistic").to_dict()["rows_used"] == 8
