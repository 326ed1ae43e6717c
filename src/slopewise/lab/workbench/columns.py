"""What the workbench may do with each column of a table, and how typed text names one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from slopewise.errors import InputError
from slopewise.tables import Kind, Table
from slopewise.tables.infer.cells import TRUTH, fold
from slopewise.tables.infer.columns import TableProfile
from slopewise.tables.one_hot import categories_of

#: The reader leaves such a column out unless it is named as a feature.
SPARE = (Kind.IDENTIFIER, Kind.HIDDEN, Kind.INDEX)
NAME = re.compile(r"`([^`]*)`|(?<![\w$])([^\W\d]\w*)")
NUMBER = re.compile(r"`\$(\d{1,4})`|`[^`]*`|\$(\d{1,4})")


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    categories: tuple[str, ...] = ()
    is_constant: bool = False
    #: Why a column of numbers cannot be used as it is.
    fault: InputError | None = None

    @property
    def is_numeric(self) -> bool:
        return self.kind is Kind.NUMBER and not self.fault

    @property
    def width(self) -> int:
        """The number of features that it makes."""
        return len(self.categories) - 1 if self.categories else int(self.is_numeric)


def columns_of(table: Table, labelled: Sequence[str]) -> list[Column]:
    """`labelled` names the columns to take as categories, whatever they hold."""
    profiles, as_labels = TableProfile.of(table), {*map(table.header.require, labelled)}

    def column(i: int, name: str) -> Column:
        profile, kind = profiles.columns[i], Kind.CATEGORY if i in as_labels else profiles.kind(i)
        if kind is Kind.CATEGORY:
            return Column(name, kind, tuple(categories_of(profile.labels)))
        if kind is not Kind.NUMBER:
            return Column(name, kind)
        truths = {TRUTH[word] for word in map(fold, profile.words) if word in TRUTH}
        return Column(name, kind, (), len({*profile.values.tolist(), *truths}) == 1, profile.fault)

    return [column(i, name) for i, name in enumerate(table.names)]


def numbered(text: str, names: list[str]) -> str:
    """Text as a link holds it. A number gives no name away, and suits an example in any language.

    >>> numbered("`mass (g)` = a*exp(-k*t)", ["t", "mass (g)"])
    '`$2` = a*exp(-k*$1)'
    """

    def number(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return found[0].replace(name, f"${names.index(name) + 1}") if name in names else found[0]

    return NAME.sub(number, text)


def named(text: str, names: list[str]) -> str:
    """The reverse of `numbered`. Names that are there already stay."""

    def name(found: re.Match[str]) -> str:
        number = int(found[1] or found[2] or 0)
        if not 0 < number <= len(names):
            return found[0]
        return f"`{names[number - 1]}`" if found[1] else quoted(names[number - 1])

    return NUMBER.sub(name, text)


def quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def items(text: str) -> list[str]:
    """The parts of a list with commas. Backticks can hold a comma, and come off a whole part."""
    parts = (part.strip() for part in re.findall(r"(?:`[^`]*`|[^,，])+", text))
    return [re.sub(r"^`([^`]*)`$", r"\1", part) for part in parts if part]
