"""What the text of one cell means: a number, a missing value or a word.

Patterns keep to the syntax that Python and Polars share, because both readers apply them.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from math import isnan
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from slopewise.tables.limits import LIMITS, enforce

Floats = NDArray[np.float64]
Codes = NDArray[np.int32]
Places = NDArray[np.int64]  # of rows in a file, which may have billions
Mask = NDArray[np.bool_]

# The sets below hold folded text.
MISSING = {"", "?", "na", "n/a", "n.a", "nan", "<na>", "nat", "null", "\\n", "н/д", "нет данных"}
MISSING |= {"缺失", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
MISSING |= {"#н/д", "#дел/0!", "#знач!", "#ссылка!", "#число!", "#имя?", "#пусто!"}
MISSING_NUMBER = {"-", "--", "–", "—", "/", "none", "missing", "无"}  # among words, a category
TRUTH = {"false": 0.0, "true": 1.0, "ложь": 0.0, "истина": 1.0}
USUAL_MISSING = ["", "NA", "N/A", "?", "null", "NULL"]  # as typed, for Polars to skip unaided

# The labels of rows that are not data. Only a subtotal's or a footnote's can mean nothing else.
SUBTOTAL = r"(?i:\s*(sub-?total|grand total|итого|(общий|промежуточный) итог|[小合总]\s*计)\b)"
FOOTNOTE = (
    r"(?i:\s*([*†]+ ?[^\W\d]"
    r"|((data )?sources?|notes?|источники?|примечани[ея]|注|(数据|资料)?来源)[:：]))"
)
TOTAL = r"(?i:\s*(totals?|sum|итог|всего|сумма|总和|汇总)[\s.:：]*$)"
STATISTIC = (
    r"(?i:\s*(average|mean|median|min(imum)?|max(imum)?|sd|st\.? ?dev|std|count"
    r"|среднее( значение)?|медиана|минимум|максимум"
    r"|平均值?|均值|中位数|最[大小]值|标准差)[\s.:：]*$)"
)
REMARK = r"\s*([*†]|[(（]\d+ \w|\d+[)）]|[(（]?[^\W\d][^:：]*(: |：))|[-=+ ]{3,}$"
ASIDE = f"^(?:{SUBTOTAL}|{FOOTNOTE}|{TOTAL}|{STATISTIC})"

PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")  # most cells, known at a glance
SPACES = " \t\n\r\v\f"
DASH = "[−–]"
SCHOOL_MARK = "[1-5]-"  # a negative number only in a column that has others
NEGATIVE = "^[^0-9]*[-(]|-$"
_BEFORE = r"(?:(?:[$€£¥₽₹₩%]|(?:US|R|HK)\$|USD|EUR|RMB|CNY) ?)"
_CURRENCY = r"(?:[$€£¥₽₹₩元]|руб\.?|р\.?|USD|EUR|RUB|RMB|CNY| \?)"  # Windows-1251 has ? for ₽
_AFTER = f"(?: ?(?:{_CURRENCY}|%))?"
_INVISIBLE = dict.fromkeys([0, 0x200B, 0x200E, 0x200F, 0xFEFF])

NO_WORD = -1
OVERFLOW = "…"  # the one label of all names past the most that are told apart
MOST_SPELLINGS = 5 * LIMITS["categories"]


class NumberForm(NamedTuple):
    """Patterns for a number as a spreadsheet shows it: `-$1,234.50`, `(12)`, `1 234,5 %`."""

    whole: str
    digits: str
    grouping: str


@cache
def number_form(decimal: str) -> NumberForm:
    grouping = "[, '’]" if decimal == "." else "[. '’]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+"
    lakhs = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    integer = f"(?:{lakhs}|{grouped}|[0-9]+)" if decimal == "." else f"(?:{grouped}|[0-9]+)"
    digits = f"(?:{integer}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    signed = f"(?:[-+] ?{_BEFORE}?|{_BEFORE}[-+]?)?{digits}{_AFTER}"
    bracketed = rf"{_BEFORE}?\({_BEFORE}?{digits}{_AFTER}\){_AFTER}"
    minus_last = f"(?:{integer}[{decimal}][0-9]+|{grouped}|[0-9]{{2,}}|[6-9])-"  # see SCHOOL_MARK
    zero = f"{_BEFORE} *-|- *{_CURRENCY}"  # as the accounting format shows it
    as_text = f'\'{signed}|="{signed}"'  # as exports keep a spreadsheet from changing it
    whole = "|".join([signed, bracketed, minus_last, zero, as_text])
    return NumberForm(f"^(?:{whole})$", digits, grouping)


def number(cell: str, decimal: str) -> float | None:
    """The number that a cell spells with this decimal mark, if any."""
    with suppress(ValueError):
        return float(_plain(cell, decimal))
    form = number_form(decimal)
    text = re.sub(DASH, "-", normalize("NFKC", cell).strip(SPACES))
    if not re.match(form.whole, text):
        return None
    if not (digits := re.search(form.digits, text)):
        return 0.0
    size = float(re.sub(form.grouping, "", digits[0]).replace(",", "."))
    return -size if re.search(NEGATIVE, text) else size


def _plain(text: str, decimal: str) -> str:
    """Text as `float` must see it, less the forms that only Python takes for numbers."""
    if "_" in text or not text.isascii() or (decimal == "," and "." in text):
        raise ValueError(text)
    return text.replace(decimal, ".")


@lru_cache(maxsize=1024)
def shape(cell: str) -> str:
    """One letter for what a cell holds: n for a number, w for a word, a space for neither."""
    if PLAIN.fullmatch(cell):
        return "n"
    if (value := any_number(cell)) is not None:
        return " " if isnan(value) else "n"
    return " " if fold(cell) in MISSING | MISSING_NUMBER else "w"


def any_number(cell: str) -> float | None:
    """The number that a cell spells with either decimal mark."""
    return number(cell, ",") if (value := number(cell, ".")) is None else value


def tidy(text: str) -> str:
    """Text as it is shown: without stray spaces or invisible characters."""
    if text.startswith('="') and text.endswith('"'):  # a formula that only keeps its text as text
        text = text[2:-1]
    return " ".join(normalize("NFC", text).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """Text as it is compared: letter case, character width and a final full stop do not count."""
    return tidy(normalize("NFKC", text)).casefold().rstrip(".。")


def spell(value: float) -> str:
    """The one label of a number that serves as a category, so that 1 and 1.0 are the same."""
    return repr(float(value) + 0.0).removesuffix(".0")


class Vocabulary:
    """Gives each word of one column a code, the same in every piece of a file."""

    def __init__(self) -> None:
        self.labels: dict[str, int] = {}
        self.spellings = dict.fromkeys(USUAL_MISSING, NO_WORD)

    @property
    def full(self) -> bool:
        return len(self.spellings) >= MOST_SPELLINGS

    def code(self, cell: str) -> int:
        if cell in self.spellings:
            return self.spellings[cell]
        # There is no use in telling any more names apart, but a row of totals must be known.
        if self.full and (len(self.labels) > 2 * MOST_SPELLINGS or not re.match(ASIDE, cell)):
            return self.overflow()
        missing = fold(cell) in MISSING
        self.spellings[cell] = NO_WORD if missing else self._add(tidy(cell))
        return self.spellings[cell]

    def overflow(self) -> int:
        return self._add(OVERFLOW)

    def _add(self, label: str) -> int:
        return self.labels.setdefault(label, len(self.labels))


def read_cells(
    cells: Sequence[str], decimal: str, vocabulary: Vocabulary
) -> tuple[Floats, Codes | None]:
    """A column's numbers (NaN elsewhere) and the codes of its words, if it has any."""
    with suppress(ValueError):
        plain = _plain("\0".join(cells), decimal).split("\0")
        if len(plain) == len(cells):
            return np.array(plain, dtype=float), None
    enforce("cell", max(map(len, cells), default=0))
    values = {cell: number(cell, decimal) for cell in dict.fromkeys(cells)}
    words = {cell: vocabulary.code(cell) for cell, value in values.items() if value is None}
    numbers = np.array([values[cell] for cell in cells], dtype=float)
    if all(code == NO_WORD for code in words.values()):
        return numbers, None
    return numbers, np.array([words.get(cell, NO_WORD) for cell in cells], dtype=np.int32)


def spread(numbers: Floats, codes: Codes | None, at: Codes) -> tuple[Floats, Codes | None]:
    """A column, from its different cells and each row's position among them (-1 for a gap)."""
    if np.isnan(numbers).all():
        numbers = np.broadcast_to(np.nan, len(at))
    else:
        numbers = np.append(numbers, np.nan)[at]
    return numbers, None if codes is None else np.append(codes, np.int32(NO_WORD))[at]
