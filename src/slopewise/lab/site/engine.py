"""What a browser needs to run scenes: Pyodide, a few libraries, and this package."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable, Iterator
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from slopewise.errors import InputError

#: The worker uses parts of Pyodide that may change in any release, so it takes this one alone.
VERSION = "314.0.8"
PYODIDE = f"pyodide@{VERSION}"
LOCK = "pyodide-lock.json"
RUNTIME = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", LOCK]
#: All that a scene may import, besides the standard library.
LIBRARIES = ("numpy", "contourpy", "chardet", "lark")
PACKAGE = Path(__file__).parents[2]
#: Tests, type stubs and files for compilers make up half of NumPy's wheel.
UNUSED_IN_WHEELS = re.compile(r"/(tests|f2py|include)/|\.(pyi|pxd|a)$")
UNUSED_IN_PACKAGE = re.compile(r"/__pycache__/|^slopewise/lab/(web|templates)/")


def write(folder: Path, pyodide: Path | None, scratch: Path) -> None:
    """Fill `folder`, and list its files in `files.json` for `web/carriers/pyodide.js`."""
    runtime, target = _runtime(pyodide or _download_runtime(scratch))
    wheels = _download_wheels(target, scratch / "wheels")
    folder.mkdir(parents=True)
    for name, content in runtime.items():
        # Many hosts give `.mjs` a type that browsers refuse to run.
        (folder / name.replace(".mjs", ".js")).write_bytes(content)
    _pack(folder / "libraries.zip", _library_files(wheels))
    _pack(folder / "slopewise.zip", _package_files())
    files = {
        path.name: {"size": path.stat().st_size, "version": digest(path)[:12]}
        for path in sorted(folder.iterdir())
    }
    (folder / "files.json").write_text(json.dumps(files), encoding="utf-8")


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _runtime(folder: Path) -> tuple[dict[str, bytes], list[str]]:
    """Pyodide's files, and the options that make pip choose wheels for it."""
    if missing := [name for name in RUNTIME if not (folder / name).is_file()]:
        raise InputError("site.not_pyodide", path=str(folder), files=missing, package=PYODIDE)
    try:
        info = json.loads((folder / LOCK).read_bytes())["info"]
        platform = f"--platform=pyemscripten_{info['abi_version']}_wasm32"
        target = [platform, f"--python-version={info['python']}"]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            "site.not_pyodide", path=str(folder), files=[LOCK], package=PYODIDE
        ) from None
    files = {name: (folder / name).read_bytes() for name in RUNTIME}
    if f'"{VERSION}"'.encode() not in files["pyodide.mjs"]:
        raise InputError("site.other_pyodide", path=str(folder), package=PYODIDE)
    return files, target


def _download_runtime(scratch: Path) -> Path:
    if not (npm := shutil.which("npm")):
        raise InputError("site.no_npm", package=PYODIDE)
    options = ["--loglevel=error", "--fetch-retries=1", f"--pack-destination={scratch}"]
    _run([npm, "pack", PYODIDE, *options], "site.npm_failed")
    with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
        for name in RUNTIME:
            if file := archive.extractfile(f"package/{name}"):
                (scratch / name).write_bytes(file.read())
    return scratch


def _download_wheels(target: list[str], folder: Path) -> list[Path]:
    if not find_spec("pip"):  # uv makes environments without it.
        raise InputError("site.no_pip")
    wanted = [each for each in requires("slopewise") or [] if each.startswith(LIBRARIES)]
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    _run([*pip, "--only-binary=:all:", f"--dest={folder}", *target, *wanted], "site.pip_failed")
    return sorted(folder.glob("*.whl"))


def _run(command: list[str], failure: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise InputError(failure, output=result.stderr.strip())


def _library_files(wheels: list[Path]) -> Iterator[tuple[str, bytes]]:
    for path in wheels:
        with ZipFile(path) as wheel:
            for name in wheel.namelist():
                if ".dist-info/" in name or not UNUSED_IN_WHEELS.search(name):  # Licences stay.
                    yield name, wheel.read(name)


def _package_files() -> Iterator[tuple[str, bytes]]:
    for path in sorted(PACKAGE.rglob("*")):
        name = path.relative_to(PACKAGE.parent).as_posix()
        if path.is_file() and not UNUSED_IN_PACKAGE.search(name):
            yield name, path.read_bytes()


def _pack(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Entries carry no date, so an unchanged archive stays in learners' caches."""
    with ZipFile(path, "w") as archive:
        for name, content in files:
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)
