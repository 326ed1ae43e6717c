"""The rules of `cells`, applied by Polars to whole columns, and its reader of regular text."""

import numpy as np
import polars as pl

from slopewise.tables import cells
from slopewise.tables.cells import NO_WORD, Codes, Floats, Vocabulary
from slopewise.tables.limits import enforce

REPEATS_FROM = 2_000  # cells, from which a column that repeats itself has each text read once


def read_series(
    text: pl.Series, decimal: str, vocabulary: Vocabulary
) -> tuple[Floats, Codes | None]:
    """What `cells.read_cells` gives, with no loop over cells."""
    if len(text) < REPEATS_FROM or 4 * (head := text.head(400)).n_unique() > len(head):
        return _read_each(text, decimal, vocabulary)
    different = text.unique(maintain_order=True).drop_nulls()
    at = text.cast(pl.Enum(different)).to_physical().cast(pl.Int32).fill_null(-1)
    return cells.spread(*_read_each(different, decimal, vocabulary), at.to_numpy())


def _read_each(
    text: pl.Series, decimal: str, vocabulary: Vocabulary
) -> tuple[Floats, Codes | None]:
    plain = text.str.strip_chars(cells.SPACES)
    if decimal == ",":
        plain = plain.str.replace_many([",", "."], [".", ","])
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers.to_numpy(), None
    rest = text.filter(numbers.is_null()).drop_nulls().unique(maintain_order=True)
    enforce("cell", int(rest.str.len_chars().to_numpy().max()))
    values = _formatted_numbers(rest, decimal)
    if values.null_count() < len(values):
        numbers = numbers.fill_null(text.replace_strict(rest, values, default=None))
    words = rest.filter(values.is_null())
    if not vocabulary.full:
        for word in words.head(cells.MOST_SPELLINGS):
            vocabulary.code(word)
    for word in words.filter(words.str.contains(cells.ASIDE)).head(cells.MOST_SPELLINGS):
        vocabulary.code(word)
    known = vocabulary.spellings
    other = NO_WORD if words.is_in(list(known)).all() else vocabulary.overflow()
    codes = text.fill_null("").replace_strict(known, default=other, return_dtype=pl.Int32)
    found = np.where(numbers.is_null().to_numpy(), codes.to_numpy(), np.int32(NO_WORD))
    return numbers.to_numpy(), found if found.max() != NO_WORD else None


def _formatted_numbers(text: pl.Series, decimal: str) -> pl.Series:
    form = cells.number_form(decimal)
    text = text.str.normalize("NFKC").str.strip_chars(cells.SPACES).str.replace_all(cells.DASH, "-")
    matches = text.str.contains(form.whole)
    if not matches.any():
        return pl.Series(dtype=pl.Float64).extend_constant(None, len(text))
    text = text.set(~matches, None)
    digits = text.str.extract(form.digits, 0).str.replace_all(form.grouping, "")
    size = digits.str.replace(",", ".", literal=True).cast(pl.Float64)
    sign = 1.0 - 2.0 * text.str.contains(cells.NEGATIVE).cast(pl.Float64)
    return (size * sign).set(matches & digits.is_null(), 0.0)


class FastReader:
    """Reads pieces in which every line is one full row."""

    def __init__(self, sep: str, decimals: list[str], vocabularies: list[Vocabulary]) -> None:
        self.sep, self.decimals, self.vocabularies = sep, decimals, vocabularies
        self.as_text = {i for i, vocabulary in enumerate(vocabularies) if vocabulary.labels}
        self.missing: list[str] | None = None  # looking for these slows Polars by a quarter
        self.trailing = 0

    def read(self, chunk: bytes) -> tuple[Floats, dict[int, Codes]] | None:
        """Numbers and word codes, or None if the piece is for the `csv` module to read."""
        width = len(self.decimals)
        self.trailing = 0
        if width > 1 and chunk.endswith(b"\n\n"):
            body = chunk.rstrip(b"\n")
            chunk, self.trailing = body, len(chunk) - len(body) - 1
        inside = _quoted_separators(chunk, self.sep)
        if inside is None or chunk.startswith("\ufeff".encode()):
            return None
        frame = self._parse(chunk, self.as_text)
        if frame is None and not self.missing:
            self.missing = cells.USUAL_MISSING[1:]
            frame = self._parse(chunk, self.as_text)
        if frame is None:
            frame = self._parse(chunk, set(range(width)))
        if frame is None or frame.height != _count(chunk, "\n") + (not chunk.endswith(b"\n")):
            return None
        # Polars pads a short row with nulls, and passes over a last separator at the very end.
        padded = frame[:, -1].has_nulls() or chunk.endswith(self.sep.encode())
        if padded and _count(chunk, self.sep) - inside != frame.height * (width - 1):
            return None
        numbers, codes = self._values(frame)
        empty = np.flatnonzero(np.isnan(numbers[:, 0]))
        for words in codes.values():
            empty = empty[words[empty] == NO_WORD]
        # Only the text shows whether a row without values was blank or said NA.
        return None if np.isnan(numbers[empty]).all(axis=1).any() else (numbers, codes)

    def _values(self, frame: pl.DataFrame) -> tuple[Floats, dict[int, Codes]]:
        if all(dtype == pl.Float64 for dtype in frame.dtypes):
            return frame.to_numpy(writable=True), {}
        numbers, codes = np.empty(frame.shape, order="F"), {}
        for i, series in enumerate(frame):
            if series.dtype == pl.Float64:
                numbers[:, i] = series.to_numpy()
                continue
            if i not in self.as_text and _has_text(series):
                self.as_text.add(i)
            numbers[:, i], words = read_series(series, self.decimals[i], self.vocabularies[i])
            if words is not None:
                codes[i] = words
        return numbers, codes

    def _parse(self, chunk: bytes, as_text: set[int]) -> pl.DataFrame | None:
        # With a decimal comma, Polars would still take the point in 1.234 for a decimal mark.
        commas = "," in self.decimals and self.sep != "," and b"." not in chunk
        decimal = "," if commas else "."
        schema = {
            str(i): pl.Float64 if mark == decimal and i not in as_text else pl.String
            for i, mark in enumerate(self.decimals)
        }
        try:
            return pl.read_csv(
                chunk,
                has_header=False,
                separator=self.sep,
                schema=schema,
                null_values=self.missing,
                decimal_comma=commas,
                quote_char='"' if b'"' in chunk else None,  # looking for them takes time
            )
        except pl.exceptions.PolarsError:
            return None


def _count(chunk: bytes, character: str) -> int:
    """Like `bytes.count`, and several times as fast."""
    data, step = np.frombuffer(chunk, np.uint8), 1 << 17  # so that the comparisons stay in cache
    return sum(
        int(np.count_nonzero(data[i : i + step] == ord(character)))
        for i in range(0, len(data), step)
    )


def _has_text(series: pl.Series) -> bool:
    return series.cast(pl.Float64, strict=False).null_count() > series.null_count()


def _quoted_separators(chunk: bytes, sep: str) -> int | None:
    """How many separators are inside quotation marks; None unless these enclose whole cells."""
    if b'"' not in chunk:
        return 0
    data = np.frombuffer(b"\n" + chunk + b"\n", np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    opening, closing = quotes[::2], quotes[1::2]
    neighbours = data[np.concatenate([opening - 1, closing + 1])]
    if len(quotes) % 2 or not np.isin(neighbours, list(f'{sep}\n"'.encode())).all():
        return None
    separators = np.flatnonzero(data == ord(sep))
    return int((separators.searchsorted(closing) - separators.searchsorted(opening)).sum())
