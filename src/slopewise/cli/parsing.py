"""Names and numbers, as people type them in a shell."""

import csv
import re
from unicodedata import normalize

from typer import CallbackParam

from slopewise.errors import InputError

COUNT = re.compile(r"-?\d{1,300}|[1-9]\d{0,2}([, ]\d{3}){1,9}|\d+(\.\d+)?e\+?\d+")


def as_typed(name: str) -> str:
    """Under an ASCII locale, a name typed in UTF-8 arrives as escaped bytes."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def names(lists: list[str] | None) -> list[str] | None:
    """Split each list of names. A name that holds a comma is quoted, as in a CSV file."""
    rows = csv.reader((" ".join(text.splitlines()) for text in lists or []), skipinitialspace=True)
    return [as_typed(name) for row in rows for name in row] if lists else None


def numbers(text: str, option: str) -> list[float]:
    try:
        return [float(part) for part in _plain(text).split(",")] if text.strip() else []
    except ValueError:
        raise InputError("cli.not_numbers", option=option, text=text) from None


def start(text: str) -> list[float] | dict[str, float]:
    """Numbers in order, as in 1,0, or by name, as in k=0.01,a=5."""
    text = as_typed(text).replace("＝", "=").replace("，", ",")
    if "=" not in text:
        return numbers(text, "--start")
    pairs = [item.rpartition("=") for item in names([text]) or []]
    try:
        values = {name.strip().strip("`"): float(_plain(value)) for name, _, value in pairs}
    except ValueError:
        values = {}
    if "" in values or len(values) != len(pairs):
        raise InputError("curves.error.start_text", text=text)
    return values


def number(param: CallbackParam, text: str | None) -> float | None:
    """A comma is refused, since 1,000 would be one to some users and a thousand to others."""
    try:
        return None if text is None else float(_plain(text))
    except ValueError:
        raise InputError("cli.not_a_number", option=param.opts[0], text=text) from None


def number_or_auto(param: CallbackParam, text: str | None) -> float | str | None:
    """Any word is passed on, for the library to accept or to refuse."""
    return text if str(text).isalpha() else number(param, text)


def count(param: CallbackParam, text: str | None) -> int | None:
    """A whole number in any form that Slopewise prints: 500, 20,000, 20 000 or 2e9."""
    if text is None:
        return None
    plain = _plain(text).strip().lower()
    digits = re.sub("[, ]", "", plain)
    if not (COUNT.fullmatch(plain) and float(digits).is_integer()):
        raise InputError("cli.not_a_count", option=param.opts[0], text=text)
    return int(float(digits) if "e" in digits else digits)


def _plain(text: str) -> str:
    """Undo a Chinese keyboard's full-width signs, and the minus of a pasted formula."""
    return normalize("NFKC", text).replace("−", "-").replace("。", ".")
