"""Writing a file so that a failure leaves what was there before."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING

from slopewise.errors import InputError

if TYPE_CHECKING:
    from slopewise.explain.plots import Picture

PICTURES = ["png", "svg", "pdf", "jpg", "jpeg"]


def write_atomically(path: str | PathLike[str], content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[IO[bytes]]:
    """A file to write, which takes the path's place only once it is whole."""
    final = Path(os.path.realpath(path))
    draft = final.parent / f".{os.urandom(8).hex()}.tmp"
    try:
        if final.is_char_device() or final.is_fifo():  # Such as /dev/null, which must stay.
            with final.open("wb") as file:
                yield file
            return
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if final.is_file():
                draft.chmod(final.stat().st_mode)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError("api.cannot_write", path=str(path), reason=error.strerror) from None


def picture_format(path: str | PathLike[str]) -> str:
    suffix = Path(path).suffix.lower().lstrip(".") or "png"
    if suffix not in PICTURES:
        raise InputError("api.picture_format", path=str(path), known=PICTURES)
    return suffix


def require_html(path: str | PathLike[str]) -> None:
    """A name such as r.xlsx or r.pdf would promise what the file does not hold."""
    if Path(path).suffix.lower() not in (".html", ".htm", ""):
        raise InputError("api.report_format", path=str(path))


def save_figure(figure: "Picture", path: str | PathLike[str] | None) -> "Picture":
    if path is not None:
        picture = io.BytesIO()
        figure.savefig(picture, format=picture_format(path))
        write_atomically(path, picture.getvalue())
    return figure
