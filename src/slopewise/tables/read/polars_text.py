"""The fast path for text: Polars splits regular chunks, and parses columns of many cells."""

from collections.abc import Container, Iterator
from math import isnan

import numpy as np
import polars as pl

from slopewise.tables.infer import cells
from slopewise.tables.infer.cells import NO_WORD
from slopewise.tables.infer.non_data_rows import SUMMARY
from slopewise.tables.infer.parser import ColumnParser, Vocabulary, spread
from slopewise.tables.limits import MOST_LABELS, enforce
from slopewise.tables.table import Categorical, Column

MANY = 2_000  # cells, from which Polars is quicker than a loop


def parse_series(text: pl.Series, parser: ColumnParser) -> Column:
    """What `parser.parse` gives, with no loop over many cells."""
    if isinstance(dtype := (text := _compacted(text)).dtype, pl.Enum):
        at = text.to_physical()
        at = at.cast(pl.Int32).fill_null(-1) if at.has_nulls() else at
        return spread(parse_series(dtype.categories, parser), at.to_numpy())
    if len(text) < MANY:
        return parser.parse([cell or "" for cell in text.to_list()])
    return _parse_each(text, parser)


def _compacted(cells: pl.Series) -> pl.Series:
    """Text that repeats itself as an Enum, so that each different cell is parsed once."""
    is_long_text = len(cells) >= MANY and cells.dtype == pl.String
    if not is_long_text or 4 * (head := cells.head(400)).n_unique() > len(head):
        return cells
    return cells.cast(pl.Enum(cells.unique(maintain_order=True).drop_nulls()))


def _parse_each(text: pl.Series, parser: ColumnParser) -> Column:
    if parser.notation.mark is None:
        parser.judge(text.filter(text.str.contains(r"^\PL*[.,]")).head(200).to_list())
    labels = _coded(text, parser.text) if parser.text else None
    plain = _plain_numbers(text, parser.mark)
    if plain.null_count() == text.null_count():
        return parser.column(plain.to_numpy(), None, labels)
    is_other = (plain.is_null() & text.is_not_null()).to_numpy()
    if is_other.all():
        enforce("cell", int(text.str.len_chars().to_numpy().max()))
        values = _formatted_numbers(text, parser)
        words = _coded(text.set(values.is_not_null(), None), parser.words)
        return parser.column(values.to_numpy(), words, labels)
    others = parse_series(text.filter(is_other), parser)  # which may be only a few gaps
    numbers, codes = plain.to_numpy(writable=True), np.full(len(text), NO_WORD, np.int32)
    numbers[is_other] = others.numbers
    codes[is_other] = others.words.codes if others.words else NO_WORD
    return parser.column(numbers, parser.words.categorical(codes), labels)


def _plain_numbers(text: pl.Series, mark: str) -> pl.Series:
    plain = text.str.replace_many([",", "."], [".", ","]) if mark == "," else text
    numbers = plain.cast(pl.Float64, strict=False)
    if 4 * numbers.null_count() > len(text):  # Stripping takes as long as parsing.
        numbers = plain.str.strip_chars(cells.SPACES).cast(pl.Float64, strict=False)
    return numbers.fill_nan(None)


def _formatted_numbers(text: pl.Series, parser: ColumnParser) -> pl.Series:
    form = cells.number_form(parser.mark)
    text = text.str.normalize("NFKC").str.strip_chars(cells.SPACES).str.replace_all(cells.DASH, "-")
    matches = text.str.contains(form.whole)
    if not matches.any():
        return pl.Series(dtype=pl.Float64).extend_constant(None, len(text))
    text = text.set(~matches, None)
    parser.add_units(text.str.extract(cells.UNIT, 0).drop_nulls().unique())
    digits = text.str.extract(form.digits, 0).str.replace_all(form.grouping, "")
    size = digits.str.replace(",", ".", literal=True).cast(pl.Float64)
    sign = 1.0 - 2.0 * text.str.contains(cells.NEGATIVE).cast(pl.Float64)
    return (size * sign).set(matches & digits.is_null(), 0.0)


def _coded(text: pl.Series, known: Vocabulary) -> Categorical | None:
    words = text.drop_nulls() if known.is_full else text.unique(maintain_order=True).drop_nulls()
    for word in () if known.is_full else words.head(MOST_LABELS):
        known.code(word)
    for word in words.filter(words.str.contains(SUMMARY)).head(MOST_LABELS):
        known.code(word)
    other = NO_WORD if words.is_in([*known.spellings]).all() else known.overflow()
    codes = text.fill_null("").replace_strict(known.spellings, default=other, return_dtype=pl.Int32)
    return known.categorical(codes.to_numpy(writable=True))


class RegularReader:
    """Reads chunks in which every line is one full row."""

    def __init__(self, sep: str, parsers: list[ColumnParser], keep_original: bool) -> None:
        self.sep, self.parsers = sep, parsers
        self.as_text = {i for i, parser in enumerate(parsers) if keep_original or parser.text}

    def split(self, chunk: bytes) -> list[pl.Series] | None:
        """The cells, as numbers where they are plain. None leaves the chunk to the `csv` module."""
        inside, width = _quoted_separators(chunk, self.sep), len(self.parsers)
        if inside is None or chunk.startswith("\ufeff".encode()):
            return None
        frame = self._read(chunk, self.as_text)
        if frame is None or any(map(_spells_nan, frame)):
            frame = self._read(chunk, range(width))
        if frame is None or frame.height != _count(chunk, "\n") + (not chunk.endswith(b"\n")):
            return None
        # Polars pads a short row with nulls, and passes over a last separator at the very end.
        padded = frame[:, -1].has_nulls() or chunk.endswith(self.sep.encode())
        if padded and _count(chunk, self.sep) - inside != frame.height * (width - 1):
            return None
        return frame.get_columns()

    def parse(self, frame: list[pl.Series]) -> Iterator[Column]:
        for i, (series, parser) in enumerate(zip(frame, self.parsers, strict=True)):
            if series.dtype.is_numeric():
                yield parser.column(series.to_numpy(), None, None)
                continue
            yield parse_series(series, parser)
            if i not in self.as_text and _has_text(series.cast(pl.String), parser):
                self.as_text.add(i)

    def _read(self, chunk: bytes, as_text: Container[int]) -> pl.DataFrame | None:
        marks = [parser.notation.mark for parser in self.parsers]
        # With a decimal comma, Polars would still take the point in 1.234 for a decimal mark.
        commas = "," in marks and self.sep != "," and b"." not in chunk
        # A column that has had no mark is read as whole numbers, so that its first is noticed.
        types = {None: pl.Int64, "," if commas else ".": pl.Float64}
        schema = {
            str(i): pl.String if i in as_text else types.get(mark, pl.String)
            for i, mark in enumerate(marks)
        }
        try:
            return pl.read_csv(
                chunk,
                has_header=False,
                separator=self.sep,
                schema=schema,
                decimal_comma=commas,
                quote_char='"' if b'"' in chunk else None,  # looking for them takes time
            )
        except pl.exceptions.PolarsError:
            return None


def _count(chunk: bytes, character: str) -> int:
    """Like `bytes.count`, and several times as fast."""
    data, step = np.frombuffer(chunk, np.uint8), 1 << 17  # so that the comparisons stay in cache
    blocks = (data[i : i + step] for i in range(0, len(data), step))
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _spells_nan(series: pl.Series) -> bool:
    """NaN is a word like any other for a gap, which the ledger will name."""
    return series.dtype == pl.Float64 and isnan(series.sum())


def _has_text(series: pl.Series, parser: ColumnParser) -> bool:
    numbers = series.cast(pl.Float64 if parser.notation.mark else pl.Int64, strict=False)
    return numbers.cast(pl.Float64).fill_nan(None).null_count() > series.null_count()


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
