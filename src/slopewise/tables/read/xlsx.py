"""What the workbook reader does not tell, or cannot bear, taken from the archive itself."""

import io
import re
import zipfile
from typing import NamedTuple
from xml.etree import ElementTree

from slopewise.errors import InputError
from slopewise.tables.limits import LIMITS, enforce

SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
NEW_ERROR = rb"<v>#(?!DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)"  # such as #SPILL!
FORMULA = rb"<f(?:[^>]*/>|[^<]*</f>)"
UNCOMPUTED = rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*>%b(?:<v ?/>|<v></v>)?</c>' % FORMULA


class Sheet(NamedTuple):
    """Rows and columns count from 0."""

    merges: list[tuple[range, range]] = []  # noqa: RUF012, rows and columns
    hidden_rows: list[int] = []  # noqa: RUF012
    hidden_columns: list[range] = []  # noqa: RUF012
    uncomputed: list[tuple[int, int]] = []  # noqa: RUF012, the row and column of each such formula


def check_archive(archive: zipfile.ZipFile) -> None:
    """Refuse what would not fit in memory before the reader, which cannot be stopped, begins."""
    names = archive.namelist()
    if "content.xml" not in names and not any(name.startswith("xl/") for name in names):
        raise InputError("tables.archive")
    enforce("xlsx", sum(member.file_size for member in archive.infolist()))
    for name in filter(SHEET.fullmatch, names):
        size = archive.getinfo(name).file_size  # A cell that is not empty takes over 20 bytes.
        with archive.open(name) as sheet:
            stated = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
        # Formatting alone can widen the stated range, and some programs state none.
        if not stated or _area(stated) > min(size, LIMITS["sheet"]) or size < 1_000_000:
            area = _area(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', archive.read(name)))
            enforce("sheet", area)
            enforce("sparse_sheet", area if area > size else 0)


def without_new_errors(archive: zipfile.ZipFile) -> bytes:
    """The workbook, with the errors that the reader does not know turned into #N/A."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            pattern = rb'(t="e"[^>]*>(?:%b)?)%b[^<]*' % (FORMULA, NEW_ERROR)
            xml = archive.read(name)
            copy.writestr(name, re.sub(pattern, rb"\1<v>#N/A", xml) if SHEET.match(name) else xml)
    return content.getvalue()


def describe_sheet(archive: zipfile.ZipFile, sheet: str) -> Sheet:
    if "xl/workbook.xml" not in archive.namelist():
        return Sheet()
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{name}"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    entry = next(each.attrib for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(each.get("Target", "") for each in links if each.get("Id") == link)
    xml = archive.read("xl/" + target.lstrip("/").removeprefix("xl/"))
    merges = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"', xml)
    hidden = re.findall(rb'<(row|col) ([^>]*hidden="(?:1|true)"[^>]*)', xml * (b"hidden=" in xml))
    tags = [(kind, dict(re.findall(rb'(\w+)="(\d+)"', tag))) for kind, tag in hidden]
    return Sheet(
        [(range(int(a) - 1, int(b)), range(_column(c), _column(d) + 1)) for c, a, d, b in merges],
        [int(tag[b"r"]) - 1 for kind, tag in tags if kind == b"row" and b"r" in tag],
        [range(int(tag[b"min"]) - 1, int(tag[b"max"])) for kind, tag in tags if kind == b"col"],
        [(int(row) - 1, _column(c)) for c, row in re.findall(UNCOMPUTED, xml * (b"<f" in xml))],
    )


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The number of cells from A1 to the furthest of these."""
    letters = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
    return (_column(letters) + 1) * max((int(row) for _, row in cells), default=0)


def _column(letters: bytes) -> int:
    return int(sum((c - ord("@")) * 26**place for place, c in enumerate(letters[::-1]))) - 1
