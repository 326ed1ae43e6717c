"""The carrier for a plain web host: the lab as static files, with the engine in the browser."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from slopewise.lab import pages
from slopewise.lab.site import engine, folder

CARRIER = "pyodide"


def build(destination: Path, pyodide: Path | None = None) -> None:
    """Write the site. `pyodide` is a folder that holds the runtime; without it npm fetches one."""
    folder.require_replaceable(destination)  # Before anyone waits for a download.
    with TemporaryDirectory() as scratch:
        draft = Path(scratch, "site")
        engine.write(draft / "engine", pyodide, Path(scratch))
        _write_pages(draft)
        folder.replace(destination, draft)


def _write_pages(root: Path) -> None:
    shutil.copytree(pages.WEB, root / "web")
    html = {address: pages.render(address, CARRIER) for address in pages.addresses()}
    for address, page in {"": pages.render_entrance(CARRIER), **html}.items():
        (root / address).mkdir(parents=True, exist_ok=True)
        (root / address / "index.html").write_text(page, encoding="utf-8")
    (root / ".nojekyll").touch()  # GitHub Pages then serves the files as they are.
