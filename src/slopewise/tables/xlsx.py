"""What the workbook reader does not tell, taken from the archive itself."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from slopewise.errors import InputError
from slopewise.tables.limits import LIMITS, enforce


def check_archive(archive: zipfile.ZipFile) -> None:
    """Refuse what would not fit in memory before the reader, which cannot be stopped, begins."""
    names = archive.namelist()
    if "content.xml" not in names and not any(name.startswith("xl/") for name in names):
        raise InputError("tables.archive")
    enforce("xlsx", sum(member.file_size for member in archive.infolist()))
    for name in names:
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            with archive.open(name) as sheet:
                stated = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if not stated or _area(stated) > LIMITS["sheet"]:  # formatting alone can widen it
                cells = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', archive.read(name))
                enforce("sheet", _area(cells))


def merged_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, slice]]:
    """The column and the rows, from 0, of each cell that is merged straight down."""
    if "xl/workbook.xml" not in archive.namelist():
        return
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{name}"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    ids = [each.attrib for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet]
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for link in (value for each in ids for key, value in each.items() if key.endswith("}id")):
        xml = archive.read("xl/" + targets[link].lstrip("/").removeprefix("xl/"))
        tail = xml.rpartition(b"sheetData>")[2]
        for column, top, bottom in re.findall(rb'mergeCell ref="([A-Z]+)(\d+):\1(\d+)"', tail):
            yield _column_number(column) - 1, slice(int(top) - 1, int(bottom))


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The number of cells from A1 to the furthest of these."""
    letters = max((column for column, _ in cells), key=lambda c: (len(c), c), default=b"")
    return _column_number(letters) * max((int(row) for _, row in cells), default=0)


def _column_number(letters: bytes) -> int:
    return int(sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1])))
