"""The files that a command is asked to write."""

from pathlib import Path

from slopewise.api.files import picture_format, require_html
from slopewise.errors import InputError


def check_outputs(
    file: str, save: Path | None, plot: Path | None, report: Path | None, test: str | None = None
) -> None:
    """Refuse before the work an output that could not be written, or would replace another file."""
    taken = {Path(each).resolve() for each in (file, test) if each}
    for path in filter(None, (save, plot, report)):
        if path.resolve() in taken:
            raise InputError("cli.same_file", path=str(path))
        if path.is_dir() or not path.parent.is_dir():
            raise InputError("cli.no_place", path=str(path))
        taken.add(path.resolve())
    if plot:
        picture_format(plot)
    if report:
        require_html(report)
