"""What the text of one cell means: a number, a missing value or a word.

Patterns keep to the syntax that Python and Polars share, because both apply them.
"""

import re
from contextlib import suppress
from functools import cache, lru_cache
from math import isnan
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.int32]
Lines = NDArray[np.int64]  # A file may have billions.
Mask = NDArray[np.bool_]

NO_WORD = -1

# These hold folded text.
MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a", "nan", "<na>", "nat", "null", "\\n", "н/д", "нет данных", "缺失"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!"}
    | {"#н/д", "#дел/0!", "#знач!", "#ссылка!", "#число!", "#имя?", "#пусто!"}
)
MISSING_NUMBER = MISSING | {"-", "--", "–", "—", "/", "none", "missing", "无"}
TRUTH = {"false": 0.0, "true": 1.0, "ложь": 0.0, "истина": 1.0}

PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")  # most cells, known at a glance
SPACES = " \t\n\r\v\f"
DASH = "[−–]"
SCHOOL_MARK = "[1-5]-"  # a negative number only in a column that has others
NEGATIVE = "^[^0-9]*[-(]|-$"
UNIT = r"(?:US|R|HK)?\$|[€£¥₽₹₩元%]|руб|р|USD|EUR|RUB|RMB|CNY"
SAME_UNIT = {"US$": "$", "USD": "$", "EUR": "€", "元": "¥", "RMB": "¥", "CNY": "¥"}
SAME_UNIT |= dict.fromkeys(["руб", "р", "RUB"], "₽")
_BEFORE = f"(?:(?:{UNIT}) ?)"
_AFTER = rf"(?: ?(?:{UNIT})\.?| \?)"  # Windows-1251 has ? for ₽
_LETTER_FIRST = re.compile(rf"(?!{UNIT})[^\W\d]")
_INVISIBLE = dict.fromkeys([0, 0x200B, 0x200E, 0x200F, 0xFEFF])


class NumberForm(NamedTuple):
    """Patterns for a number as a spreadsheet shows it: `-$1,234.50`, `(12)`, `1 234,5 %`."""

    whole: str
    digits: str
    grouping: str


@cache
def number_form(mark: str) -> NumberForm:
    grouping = "[, '’]" if mark == "." else "[. '’]"
    grouped = f"[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+"
    lakhs = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    integer = f"(?:{lakhs}|{grouped}|[0-9]+)" if mark == "." else f"(?:{grouped}|[0-9]+)"
    digits = f"(?:{integer}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    before = f"(?:[-+] ?{_BEFORE}?|{_BEFORE}[-+]?)?"
    signed = f"{before}{digits}{_AFTER}?"
    bracketed = rf"{_BEFORE}?\({_BEFORE}?{digits}{_AFTER}?\){_AFTER}?"
    minus_last = f"(?:{integer}[{mark}][0-9]+|{grouped}|[0-9]{{2,}}|[6-9])-"  # see SCHOOL_MARK
    zero = f"{_BEFORE} *-|- *{_AFTER}"  # as the accounting format shows it
    as_text = f'\'{signed}|="{signed}"'  # as exports keep a spreadsheet from changing it
    whole = "|".join([signed, bracketed, minus_last, zero, as_text])
    return NumberForm(f"^(?:{whole})$", digits, grouping)


def number(cell: str, mark: str) -> float | None:
    """The number that a cell spells with this decimal mark, if any."""
    with suppress(ValueError):
        return None if isnan(value := float(plain(cell, mark))) else value
    text = normalize("NFKC", cell).strip(SPACES)
    # Most words are told without the long pattern, which takes a while to compile.
    if _LETTER_FIRST.match(text) or not re.search("[-0-9]", text := re.sub(DASH, "-", text)):
        return None
    if not re.match((form := number_form(mark)).whole, text):
        return None
    if not (digits := re.search(form.digits, text)):
        return 0.0
    size = float(re.sub(form.grouping, "", digits[0]).replace(",", "."))
    return -size if re.search(NEGATIVE, text) else size


def plain(text: str, mark: str) -> str:
    """Text as `float` must see it, less the forms that only Python takes for numbers."""
    if "_" in text or not text.isascii() or (mark == "," and "." in text):
        raise ValueError(text)
    return text.replace(mark, ".")


def any_number(cell: str) -> float | None:
    """The number that a cell spells with either decimal mark."""
    return number(cell, ",") if (value := number(cell, ".")) is None else value


@lru_cache(maxsize=1024)
def shape(cell: str) -> str:
    """One letter for what a cell holds: n for a number, w for a word, a space for neither."""
    if PLAIN.fullmatch(cell) or any_number(cell) is not None:
        return "n"
    return " " if fold(cell) in MISSING_NUMBER else "w"


def tidy(text: str) -> str:
    """Text as it is shown: without stray spaces or invisible characters."""
    if text.isascii() and text.isalnum():  # as most are
        return text
    if text.startswith('="') and text.endswith('"'):  # a formula that only keeps its text as text
        text = text[2:-1]
    return " ".join(normalize("NFC", text).translate(_INVISIBLE).split())


@lru_cache(maxsize=1 << 14)
def fold(text: str) -> str:
    """Text as it is compared: letter case, character width and a final full stop do not count."""
    return tidy(normalize("NFKC", text)).casefold().rstrip(".。")


def spell(value: float) -> str:
    """The one label of a number that serves as a category, so that 1 and 1.0 are the same."""
    return repr(float(value) + 0.0).removesuffix(".0")


def shorten(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:59]}…"
