"""The carrier for a plain web host: the lab as static files, with the engine in the browser."""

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
    """Contents are copied without their permissions, for an installed package may be read-only."""
    files = {
        ".nojekyll": b"",  # GitHub Pages then serves the files as they are.
        "index.html": pages.render_entrance(CARRIER).encode(),
    }
    for address in pages.addresses():
        files[f"{address}index.html"] = pages.render(address, CARRIER).encode()
    for path in filter(Path.is_file, pages.WEB.rglob("*")):
        files[f"web/{path.relative_to(pages.WEB)}"] = path.read_bytes()
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
