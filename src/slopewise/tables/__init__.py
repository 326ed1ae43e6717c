"""Files and data frames to the rows of a fit, with a ledger of every line and column.

`read/` turns any source into chunks of cells, with `infer/` working out what the source does not
state. `prepare` makes a `Dataset` of them, whose `Encoding` gives later tables the same features.
"""

from slopewise.tables.dataset import Dataset
from slopewise.tables.features import Encoding
from slopewise.tables.ledger import Ledger, Note, Place
from slopewise.tables.options import ColumnOptions, ReadOptions
from slopewise.tables.prepare import prepare
from slopewise.tables.read import TableSource, read_table
from slopewise.tables.table import Kind, Table

__all__ = [
    "ColumnOptions",
    "Dataset",
    "Encoding",
    "Kind",
    "Ledger",
    "Note",
    "Place",
    "ReadOptions",
    "Table",
    "TableSource",
    "prepare",
    "read_table",
]
