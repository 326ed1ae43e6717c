"""Preparing a table that comes in pieces, by the rules for a whole one.

What a column is depends on all its cells. So a pass works with the choices that the cells seen
earlier suggest, and is made again only if the whole table leads to other choices.
"""

from contextlib import suppress
from functools import partial
from operator import add, itemgetter
from typing import NamedTuple

from slopewise.engine.chunked_data import ChunkedData, ChunkSummary
from slopewise.engine.chunks import Chunks, merged
from slopewise.engine.data import Data
from slopewise.errors import InputError
from slopewise.tables.dataset import Record, conclude
from slopewise.tables.encoding import Encoding
from slopewise.tables.roles import Roles, Sifted, Tally, Wishes
from slopewise.tables.survey import Survey
from slopewise.tables.table import CellError, Table


class Findings(NamedTuple):
    """What a pass has learnt. Where the choices did not suit a piece, the later parts lack it."""

    survey: Survey
    tally: Tally | None
    digest: ChunkSummary


def prepare_pieces(
    tables: Chunks[Table], first: Survey, wishes: Wishes, keep: bool
) -> tuple[Record, ChunkedData]:
    """`first` surveys the first piece. With `keep`, later passes need not read the table again."""
    roles = encoding = None
    with suppress(InputError):
        roles = Roles.of(first, wishes)
        encoding = _likely_encoding(first, roles)
    while True:
        studied = tables.map(partial(_study, roles, encoding))
        studied = studied.persist() if keep else studied
        survey, tally, digest = studied.reduce(itemgetter(0), _merge)
        if (final := Roles.of(survey, wishes)) != roles:
            roles, encoding = final, _likely_encoding(survey, final)
            continue
        assert tally
        record = conclude(survey, final, tally, wishes.target is None)
        if record.encoding == encoding:
            break
        encoding = record.encoding
    pieces = studied.map(itemgetter(1)) if keep else tables.map(partial(_again, final, encoding))
    return record, ChunkedData.of(pieces, record.names, digest)


def _likely_encoding(survey: Survey, roles: Roles) -> Encoding | None:
    """The encoding, unless some category is only in rows that will be dropped."""
    labels = {i: survey.profiles[i].labels for i in roles.categorical}
    with suppress(InputError):
        return conclude(survey, roles, Tally(1, labels=labels), False).encoding
    return None


def _study(
    roles: Roles | None, encoding: Encoding | None, table: Table
) -> tuple[Findings, Data | None]:
    survey, tally, data = Survey.of(table), None, None
    if roles and not roles.fault(survey):
        sifted = roles.sift(table, survey)
        tally = sifted.tally
        with suppress(CellError):  # a category that the encoding lacks
            data = _encoded(encoding, table, sifted) if encoding else None
    return Findings(survey, tally, ChunkSummary.of(data)), data


def _again(roles: Roles, encoding: Encoding, table: Table) -> Data | None:
    return _encoded(encoding, table, roles.sift(table, Survey.of(table, with_values=False)))


def _encoded(encoding: Encoding, table: Table, sifted: Sifted) -> Data | None:
    X = encoding.of_fitted(table, sifted.rows)
    return Data.chunk(X, sifted.y, sifted.weights, encoding.names)


def _merge(a: Findings, b: Findings) -> Findings:
    return Findings(a.survey + b.survey, merged(add, a.tally, b.tally), a.digest + b.digest)
