"""Consecutive rows of a text file, as either reader gives them."""

from typing import NamedTuple

import numpy as np

from slopewise.tables.cells import NO_WORD, Codes, Floats, Mask, Places


class Piece(NamedTuple):
    numbers: Floats
    codes: dict[int, Codes]  # of the columns that have words
    lines: Places
    blank: Mask


def joined(pieces: list[Piece]) -> Piece:
    """Empty a list of pieces into one, letting go of each as soon as it is copied."""
    if len(pieces) == 1:
        return pieces.pop()
    lines = np.concatenate([piece.lines for piece in pieces])
    blank = np.concatenate([piece.blank for piece in pieces])
    end = len(lines)
    numbers = np.empty((end, pieces[0].numbers.shape[1]), order="F")
    worded = sorted({column for piece in pieces for column in piece.codes})
    codes = {column: np.full(end, NO_WORD, np.int32) for column in worded}
    while pieces:
        piece = pieces.pop()
        rows = slice(end - len(piece.lines), end)
        numbers[rows] = piece.numbers
        for column, part in piece.codes.items():
            codes[column][rows] = part
        end = rows.start
    return Piece(numbers, codes, lines, blank)


def drop_closing_blanks(pieces: list[Piece]) -> None:
    """In a single column, empty lines count as rows, but not those that only end the file."""
    while pieces and pieces[-1].blank.all():
        pieces.pop()
    if pieces:
        numbers, codes, lines, blank = pieces.pop()
        kept = slice(np.flatnonzero(~blank)[-1] + 1)
        codes = {column: each[kept] for column, each in codes.items()}
        pieces.append(Piece(numbers[kept], codes, lines[kept], blank[kept]))
