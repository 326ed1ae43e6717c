"""The files that a command is asked to write."""

from collections.abc import Sequence
from pathlib import Path

from slopewise.api.files import picture_format, require_html
from slopewise.errors import InputError


def check_outputs(
    inputs: Sequence[str | None],
    output: Path | None,
    plot: Path | None = None,
    report: Path | None = None,
) -> None:
    """Refuse before the work an output that could not be written, or would replace another file."""
    taken = [Path(each) for each in inputs if each]
    for path in filter(None, (output, plot, report)):
        if any(_is_same(path, other) for other in taken):
            raise InputError("cli.same_file", path=str(path))
        if path.is_dir() or not path.parent.is_dir():
            raise InputError("cli.no_place", path=str(path))
        taken.append(path)
    if plot:
        picture_format(plot)
    if report:
        require_html(report)


def _is_same(a: Path, b: Path) -> bool:
    """Two spellings can name one file, as on a disk that ignores letter case."""
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()
