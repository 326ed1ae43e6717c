"""Files and data frames to numeric columns, with a record of what was dropped.

`read_table` turns any source into a `Table` of cells. `prepare` chooses the columns and rows of a
`Dataset`, whose `Encoding` turns later tables into the same features. A table too large for
memory comes as many `Table`s, from `source` or `cluster`, and `passes` prepares it likewise.
"""

from slopewise.tables.dataset import Dataset, Record, prepare
from slopewise.tables.encoding import Encoding
from slopewise.tables.layout import ReadOptions
from slopewise.tables.source import read_table
from slopewise.tables.table import Table

__all__ = ["Dataset", "Encoding", "ReadOptions", "Record", "Table", "prepare", "read_table"]
