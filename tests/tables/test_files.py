"""A file as people really save it gives the same table as a clean one, or names its fault."""

import csv
import gzip
import io
import subprocess
import sys
import zipfile
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

import slopewise as sw
from slopewise.api.inputs import gather
from slopewise.errors import InputError
from slopewise.tables import ReadOptions, limits, read_table

CLEAN = "area,city,price\n50.5,Tver,1200.5\n61,Omsk,-1500\n72.25,Tver,1234567\n80,Omsk,900\n"
X = [[50.5, 1], [61, 0], [72.25, 1], [80, 0]]
Y = [1200.5, -1500, 1234567, 900]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def prepare(source, target=None, features=None, weights=None, classes=False, **options):
    loss = sw.logistic if classes else sw.mse
    return gather(source, None, target, features, None, weights, loss, options)


def with_prices(*prices, table=CLEAN, sep=","):
    header, *rows = table.splitlines()
    rows = [f"{row.rpartition(sep)[0]}{sep}{p}" for row, p in zip(rows, prices, strict=True)]
    return "\n".join([header, *rows])


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


FRAME = pd.read_csv(io.StringIO(CLEAN))
ROWS = [list(FRAME), *FRAME.to_numpy().tolist()]
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "decimal commas": SEMICOLONS,
    "semicolons and points": CLEAN.replace(",", ";"),
    "excel's sep line": "sep=;\n" + SEMICOLONS,
    "thousands commas": with_prices('"1,200.5"', '"-1,500"', '"1,234,567"', "900"),
    "thousands points": with_prices(
        "1.200,5", "-1.500", "1.234.567", "900", table=SEMICOLONS, sep=";"
    ),
    "roubles": with_prices(
        "1 200,50 ₽", "−1\xa0500 руб.", "1 234 567р.", "900", table=SEMICOLONS, sep=";"
    ),
    "accounts": with_prices('"$1,200.50"', '"($1,500)"', "$ 1234567", "９００"),
    "percents": with_prices("1200.5%", "-1500 %", "1234567%", "900%"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "blank rows": CLEAN.replace("900\n", "900\n,,\n\n").replace("\n61", "\n  \n,,\n61"),
    "title": "Flats, 2024\n\n" + CLEAN,
    "padded title": "Flats,,\n,,\n" + CLEAN,
    "details": "Source,Agency\nYear,2024\n\n" + CLEAN,
    "comments": "# made by hand, in a hurry, at night\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "units": CLEAN.replace("price\n", "price\nm2,,rub\n"),
    "totals": CLEAN + "263.75,Total,1235167.5\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("price,", "price"),
    "sep line of any sign": "SEP=^\n" + CLEAN.replace(",", "^"),
    "kept as text": with_prices('="1200.5"', "'-1500", '="1234567"', "'900").replace(
        "Tver", '="Tver"', 1
    ),
    "roubles lost in cp1251": with_prices(
        "1 200,50 ?", "-1 500 ?", "1 234 567 ?", "900 ?", table=SEMICOLONS, sep=";"
    ),
    "each line in quotes": "".join(f'"{line}"\n' for line in CLEAN.splitlines()),
    "each line in one cell": CLEAN.replace("\n", ";;\n"),
    "xlsx of unsplit lines": workbook(Data=[[line] for line in CLEAN.splitlines()]),
    "R's write.table": "area city price\n"
    + "".join(f'"{n}" {a} "{c}" {p}\n' for n, (a, c, p) in enumerate(ROWS[1:], 1)),
    "names merged downward": CLEAN.replace("area,city,price", "area,Offer,\n,city,price"),
    "xlsx with a legend": workbook(About=[["Title", "Flats"], ["By", "us"], ["In", 2024]], D=ROWS),
    "totals on top": CLEAN.replace("price\n", "price\n263.75,Total,1235167.5\n"),
    "subtotals": CLEAN.replace("\n72", "\n111.5,小 计,-299.5\n72") + "263.75,Общий итог,1\n",
    "mean": CLEAN + "65.94,Average,308792\n",
    "statistics": CLEAN + "50.5,Min,-1500\n80,Max,1234567\n",
    "footnotes": CLEAN + "\n* provisional\n1) in roubles, net\nMade by the agency\n(4 rows)\n",
    "padded footnotes": CLEAN
    + "263.75,Total,1235167.5\n,,\nSource: Agency,2024,\n数据均为初步统计,,\n",
    "repeated header": CLEAN.replace("\n72", "\n\ufeffarea,city,price\n72"),
    "letter case": CLEAN.replace("80,Omsk", "80,OMSK ").replace("price", "PRICE"),
    "index": FRAME.to_csv(),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "gzip": gzip.compress(SEMICOLONS.encode()),
    "parquet": FRAME.to_parquet(),
    "xlsx": workbook(Data=ROWS),
    "xlsx report": workbook(
        Cover=[["Flats"], ["2024"]],
        Data=[["Flats"], [], *([None, *row] for row in ROWS), [None, 263.75, "Итого", 1]],
    ),
    "xlsx of typed text": workbook(Data=[row.split(";") for row in SEMICOLONS.splitlines()]),
}


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_table(content, ReadOptions(**options))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_data(form):
    data = prepare(read(FORMS[form]), "price")
    assert data.encoding.names == ["area", "city=Tver"]
    assert (data.data.X.tolist(), data.data.y.tolist(), data.dataset.ledger.rows_dropped) == (
        X,
        Y,
        0,
    )
    for lang in ("en", "zh", "ru"):
        assert any("Omsk" in sentence for sentence in data.describe(lang))


@pytest.mark.parametrize(
    ("encoding", "header"),
    [
        ("cp1251", "площадь;цена"),
        ("cp1251", "Рост;Вес"),
        ("cp1251", "x;цена"),
        ("cp1251", "ПЛОЩАДЬ;СТОИМОСТЬ"),
        ("gbk", "面积;价格"),
        ("gbk", "身高;体重"),
        ("gbk", "x;房价（万元）"),
        ("cp1252", "Größe;Preis"),
        ("cp1252", "année;prix (€)"),
        ("gbk", "温度℃;产量"),
        ("cp1251", "x;12 руб."),
        ("gbk", "广告费;销售额"),
        ("cp1251", "Стаж;Зарплата"),
        ("cp866", "Доход;Расход на еду"),
        ("gbk", "身高;收入"),
        ("gbk", "楼层;序号"),
        ("cp1252", "città;età"),
        ("cp1252", "°C;sales"),
        ("utf-16", "上海;一"),
        ("utf-8", "№;℃"),
        ("utf-8", "x;Ø"),
        ("utf-8", "ID3;é"),
        ("utf-8", "<meta charset=cp1251>;é"),
        ("utf-8", "ÄÖÜ;ß"),
        ("utf-8", "广告费;销售额"),
    ],
)
def test_short_tables_in_windows_encodings(encoding, header):
    assert read(f"{header}\r\n1;2\r\n3;4\r\n".encode(encoding)).names == header.split(";")


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [("cp1252", "£{}"), ("cp1252", "{} €"), ("gb18030", "¥{}")],
)
def test_a_sign_of_money_may_be_all_that_tells_the_encoding(encoding, cell):
    rows = "".join(f"{n},{cell.format(7 * n)}\r\n" for n in range(40))
    assert read(f"area,price\r\n{rows}".encode(encoding)).matrix[-1].tolist() == [39, 273]


def test_the_only_sign_of_an_encoding_may_come_late():
    table = read(("x;y\n" + "1,5;2\n" * 200_000 + "3;4 руб.\n").encode("cp1251"))
    assert table.matrix[-1].tolist() == [3, 4]


@pytest.mark.parametrize(
    ("text", "names", "numbers"),
    [
        ("1,2\n3,4\n", ["column1", "column2"], [[1, 2], [3, 4]]),
        ("1,5;2,5\n3,5;4\n", ["column1", "column2"], [[1.5, 2.5], [3.5, 4]]),
        ("nan,nan\n3,4\n", ["column1", "column2"], [[np.nan, np.nan], [3, 4]]),
        ("PAR1,y\n3,4\n", ["PAR1", "y"], [[3, 4]]),
        ("NA,2\n3,4\n", ["column1", "column2"], [[np.nan, 2], [3, 4]]),
        ("x\n1,5\n2,25\n", ["x"], [[1.5], [2.25]]),
        ("net price\n1 500\n2 250\n", ["net price"], [[1500], [2250]]),
        ("x, y\n1,5\n2,25\n", ["x", "y"], [[1, 5], [2, 25]]),
        ("2019,2020\n1,2\n3,4\n", ["2019", "2020"], [[1, 2], [3, 4]]),
        ("y,400,410\n1,2,3\n", ["y", "400", "410"], [[1, 2, 3]]),
        ("0,1,2\n.5,2,3\n1.5,2,3\n", ["0", "1", "2"], [[0.5, 2, 3], [1.5, 2, 3]]),
        ("# x y\n1e0 2e0\n3e0 4e0\n", ["x", "y"], [[1, 2], [3, 4]]),
        ("x,x,y\n1,2,3\n", ["x", "x (2)", "y"], [[1, 2, 3]]),
        ("x;y\n1.5;2,5\n1.250;3,125\n", ["x", "y"], [[1.5, 2.5], [1.25, 3.125]]),
        ("x\ty\n1.234\t5.678\n", ["x", "y"], [[1.234, 5.678]]),
    ],
)
def test_layouts(text, names, numbers):
    assert read(text).names == names
    np.testing.assert_array_equal(read(text).matrix, numbers)


def test_decimal_commas_on_both_sides_of_text_are_not_separators():
    table = read("area;city;day;price\n" + "64,59;Omsk;2024-01-01;1231,9\n" * 150)
    assert table.matrix[0, ::3].tolist() == [64.59, 1231.9]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$ -   ", "$(2)", "3 USD"], [0, -2, 3]),
        (["- ₽", "2 руб."], [0, 2]),
        (["2.5-", "3-", "12-", "1 200-"], [-2.5, -3, -12, -1200]),
    ],
)
def test_accountants_numbers(cells, numbers):
    data = prepare(read("x;y\n" + "".join(f"1.5;{cell}\n" for cell in cells)))
    assert data.data.y.tolist() == numbers


SIX = "".join(f"{n},{n * n}\n" for n in range(1, 7))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (f"x,y\n{SIX}21,91\n", 6),
        (f"x,y\n{SIX}21,90\n", 7),
        (f"x,y\n{SIX}All of them,91\n", 6),
        (f"x,y\n{SIX}21,91\nMean,15\n", 6),
        ("x,y\n1,2\n2,4\n3,6\n4,8\n10,20\n", 5),
        ("x,y\n" + "".join(f"{2**n},{3 * 2**n}\n" for n in range(20)), 20),
        ("x,y\n" + "0,0\n" * 5 + "0,1\n1,0\n1,1\n", 8),
        ("name,x,y\nAnn,1,2\nBob,2,3\nCat,3,5\nMax,4,5\n", 4),
        ("firm,y\nBP,1\nTotal,2\nBP,3\nTotal,5\n", 4),
        ("sex,x,y\n合计,1,2\n合计,2,3\n合计,3,5\n", 3),
        ("x,y,remark\n1,2,\n2,3,\n3,5,Note: late\n", 3),
    ],
)
def test_totals_are_told_from_data_that_resembles_them(text, rows):
    data = prepare(read(text), "y")
    assert (data.dataset.ledger.rows_used, data.dataset.ledger.rows_dropped) == (rows, 0)
    assert any("Skipped" in note for note in data.describe("en")) == (text.count("\n") > rows + 1)


@pytest.mark.parametrize("remarks", [["ok"] * 4, ["", "check this", "", ""]])
def test_remarks_beside_a_table_are_not_its_target(remarks):
    lines = zip(CLEAN.splitlines(), ["remarks", *remarks], strict=True)
    data = prepare(read("\n".join(map(",".join, lines))))
    assert (data.target, list(data.dataset.ledger.left_out)) == ("price", ["remarks"])


def test_options_settle_what_the_file_does_not():
    text = "x;y\n1.234;2\n"
    with pytest.raises(InputError, match=r"1\.234.*decimal=','"):
        prepare(read(text))
    assert [read(text, decimal=mark).matrix[0, 0] for mark in ".,"] == [1.234, 1234]
    assert read("1,2\n3,4\n", header=True).names == ["1", "2"]
    assert read("a,b\nc,d\n", header=False).rows == 2
    assert read("a:b\n1:2\n", sep=":").names == ["a", "b"]
    assert read("цена,y\n1,2\n".encode("koi8-r"), encoding="koi8-r").names[0] == "цена"
    assert read(workbook(A=ROWS, B=[["u", "v"], [1, 2]]), sheet="b").names == ["u", "v"]


def test_a_workbook_keeps_every_digit_and_knows_its_dates():
    rows = [[date(2024, 1, n), n / 3e12, n % 2 == 0, n / 7] for n in range(1, 5)]
    data = prepare(read(workbook(Data=[["day", "x", "even", "y"], *rows])))
    np.testing.assert_allclose(data.data.X, [row[1:3] for row in rows], rtol=1e-15)
    assert data.dataset.ledger.left_out == {"day": "date"}


def archive(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        zipped.writestr(name, CLEAN)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\ufeff \n\n", {}, "is empty"),
        ("x,y\n", {}, "header but no rows"),
        ("x,y\n1,2\n3\n4,5\n", {}, "Line 3 has 1 cell, but the table has 2"),
        ("c,x,y\na,1,2\nb,3,4\nNew York City", {}, "cut short"),
        ("x,y\n\n1,2\n3,4,5\n", {}, "Line 4 has 3 cells"),
        ("x,y\n1,2,3\n4,5,6\n", {}, "Line 2 has 3 cells"),
        ('x,y\n1,"a\n2,b\n3,c\n', {}, "Line 2 opens a quotation mark"),
        ('x,y\n1,"a\n2,"b\n3,c\n', {}, "Line 2 opens a quotation mark"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), {}, "picture"),
        (np.random.default_rng(0).bytes(5000), {}, "binary"),
        (b"BM\n\0" + bytes(200), {}, "binary"),
        (FORMS["gzip"][:-12], {}, "gzip file is damaged"),
        (FORMS["xlsx"][:-200], {}, "Excel file is damaged"),
        (FORMS["parquet"][:-20], {}, "Parquet file is damaged"),
        (archive("table.csv"), {}, "zip archive"),
        (workbook(Data=[]), {}, "is empty"),
        (workbook(Data=ROWS[:1]), {}, "header but no rows"),
        (FORMS["xlsx"], {"sheet": "Date"}, "no sheet “Date”. It has “Data”"),
        (CLEAN, {"sep": ";;"}, "sep="),
        (CLEAN, {"decimal": "comma"}, "decimal="),
        (CLEAN, {"encoding": "klingon"}, "“klingon” is not one"),
        ("цена,y\n1,2".encode("cp1251"), {"encoding": "utf-8"}, "not valid utf-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_paths_and_standard_input(tmp_path, monkeypatch):
    path = tmp_path / "flats [1].dat"
    with pytest.raises(InputError, match="There is no file"):
        read_table(path)
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)
    path.write_bytes(FORMS["gzip"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["xlsx"])))
    assert [prepare(read_table(source)).data.y.tolist() for source in (path, str(path), "-")] == [
        Y
    ] * 3


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("columns", "1,2,3,4,5,6,7\n"),
        ("categories", "x,y\n" + "".join(f"{c},1\n" for c in "abcdefg" * 2)),
        ("cell", "x,y\nabcdefg,1\n"),
        ("line", "x,y\n1,2\n" + "1" * 100_000),
        ("cells", CLEAN),
        ("gzip", FORMS["gzip"]),
        ("xlsx", FORMS["xlsx"]),
        ("sheet", FORMS["xlsx"]),
    ],
    ids=lambda value: value if value in limits.LIMITS else "",
)
def test_limits_are_enforced(limit, content, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, limit, 6)
    with pytest.raises(InputError, match=r" 6 .*limit") as caught:
        prepare(read(content))
    assert caught.value.key == f"tables.limit.{limit}"


def test_without_polars_text_of_any_size_is_still_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    monkeypatch.delitem(sys.modules, "slopewise.tables.read.polars_text", raising=False)
    monkeypatch.setattr("slopewise.tables.read.delimited.POLARS_FROM", 0)
    assert prepare(read(CLEAN)).data.y.tolist() == Y
    with pytest.raises(InputError, match="as CSV"):
        read(FORMS["xlsx"])


def test_a_small_text_table_needs_no_heavy_library():
    script = f"""
import sys
from slopewise import fit
fit({CLEAN.encode()!r})
fit(dict(x=["a", "b", "a", "b"], y=[1, 2, 3, 4]))
print(sorted(sys.modules.keys() & {{"polars", "narwhals", "numba", "chardet"}}))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(("top", "left"), [(1, 1), (4, 3)])
def test_a_cell_merged_down_a_column_belongs_to_each_row(top, left, tmp_path):
    rows = [["town", "rate", "area", "price"]]
    rows += [["ab"[i // 4], 0.5 + i // 2, i * i % 7, 3 * i + i % 3] for i in range(8)]
    book = openpyxl.Workbook()
    book.active["A1"] = "Cover"
    sheet = book.create_sheet("R&D")
    for (row, column), value in np.ndenumerate(np.array(rows, object)):
        sheet.cell(top + row, left + column, value)
    for column, height in ((left, 4), (left + 1, 2)):
        for row in range(top + 1, top + 9, height):
            sheet.merge_cells(None, row, column, row + height - 1, column)
    book.save(tmp_path / "merged.xlsx")
    expected = sw.fit("\n".join(",".join(map(str, row)) for row in rows).encode())
    run = sw.fit(tmp_path / "merged.xlsx")
    assert (run.to_dict()["rows_used"], run.model.coef) == (8, pytest.approx(expected.model.coef))
