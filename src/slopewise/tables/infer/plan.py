"""All that is decided about a table's columns before its rows are sifted."""

from typing import NamedTuple

from slopewise.tables.infer.columns import TableProfile
from slopewise.tables.infer.gaps import GapPatterns
from slopewise.tables.infer.notation import Notation, customary, settle_marks
from slopewise.tables.infer.roles import USED, Roles
from slopewise.tables.one_hot import categories_of
from slopewise.tables.options import Hints
from slopewise.tables.table import Kind


class Plan(NamedTuple):
    roles: Roles
    #: The columns whose gaps cost no rows: a numeric one is left out, and in text they are labels.
    gappy: frozenset[int] = frozenset()
    hints: Hints = Hints()

    @classmethod
    def of(cls, table: TableProfile, roles: Roles, gaps: GapPatterns | None) -> "Plan":
        """The gaps are known only after a pass with the same roles."""
        columns, names, text = table.columns, table.header.names, roles.of_kind(Kind.CATEGORY)
        hints = Hints(labels=tuple(names[i] for i in text if columns[i].needs_text))
        if gaps is None:
            return cls(roles, hints=hints)

        # A column that says yes or nothing would be constant without its gaps.
        gappy = {i for i in text if len(categories_of(columns[i].labels)) < 2 and gaps.cost(i)}
        fixed = {i for i in roles.numeric if i not in roles.kinds or i in roles.named}
        free = [i for i in roles.of_kind(*USED) if i not in fixed and i not in gappy]
        chosen = gaps.giving_way(free, fixed)
        left = cls(roles, frozenset(chosen)).features
        if chosen and all(i in text and columns[i].is_constant for i in left):  # One must stay.
            chosen = gaps.giving_way(chosen[1:], [*fixed, chosen[0]])
        plan = cls(roles, frozenset([*gappy, *chosen]))

        marks = settle_marks(notations := plan.notations(table))
        seps = {name: each.doubt[1] for name, each in notations.items() if each.doubt}
        unusual = tuple((n, marks[n]) for n, sep in seps.items() if marks[n] != customary(sep))
        return plan._replace(hints=hints._replace(marks=unusual))

    @property
    def features(self) -> list[int]:
        left_out = self.gappy.intersection(self.roles.of_kind(Kind.NUMBER))
        return [i for i in self.roles.of_kind(*USED) if i not in left_out]

    def measured(self, table: TableProfile) -> list[int]:
        """The table's own columns whose numbers are used, be it through a derived one."""
        used = (i for i in self.roles.numeric if i not in self.gappy)
        return sorted({each for i in used for each in table.columns[i].inputs or [i]})

    def notations(self, table: TableProfile) -> dict[str, Notation]:
        return {table.header.names[i]: table.columns[i].notation for i in self.measured(table)}
