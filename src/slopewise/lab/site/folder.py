"""Putting a finished site in its folder: all of it or none, and never over the user's files.

A site records the digest of each file, so a later build can tell its own files from any others.
"""

import json
import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from slopewise.errors import InputError
from slopewise.lab.site.engine import digest

RECORD = "slopewise-site.json"
#: What a file manager leaves in any folder that it shows. It goes with the site that it is in.
LITTER = re.compile(r"\.DS_Store|\._.+|Thumbs\.db|desktop\.ini")


def require_replaceable(folder: Path) -> None:
    """Refuse all but a new folder, an empty one, and one that holds an untouched site."""
    try:
        if folder.exists() and not folder.is_dir():
            raise InputError("site.not_a_folder", path=str(folder))
        if folder.exists() and (others := _others(folder, folder, _recorded(folder))):
            raise InputError("site.other_files", path=str(folder), files=others)
    except OSError as error:
        raise InputError("site.cannot_write", path=str(folder), reason=error.strerror) from None


def replace(folder: Path, site: Path) -> None:
    """The folder itself stays, for it may be a shell's working directory or a host's mount."""
    paths = sorted(path for path in site.rglob("*") if path.is_file())
    files = {path.relative_to(site).as_posix(): digest(path) for path in paths}
    (site / RECORD).write_text(json.dumps({"version": 1, "files": files}), encoding="utf-8")
    require_replaceable(folder)
    try:
        with ExitStack() as undo:
            for place in reversed([folder, *folder.parents]):
                if not place.exists():
                    place.mkdir()
                    undo.callback(place.rmdir)
            _swap(folder, site)
            undo.pop_all()
    except OSError as error:
        reason = error.strerror or str(error)
        raise InputError("site.cannot_write", path=str(folder), reason=reason) from None


def _swap(folder: Path, site: Path) -> None:
    """Copy first, so that only renames are left, which are quick and can be taken back."""
    old = list(folder.iterdir())
    with TemporaryDirectory(prefix=".draft-", dir=folder) as aside, ExitStack() as undo:
        new = shutil.copytree(site, Path(aside, ".new"))
        moves = [(path, Path(aside, path.name)) for path in old]
        moves += [(path, folder / path.name) for path in new.iterdir()]
        for source, target in moves:
            source.rename(target)
            undo.callback(target.rename, source)
        undo.pop_all()


def _recorded(folder: Path) -> dict[str, str]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        return {**record["files"], RECORD: digest(folder / RECORD)}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


def _others(place: Path, root: Path, own: dict[str, str]) -> list[str]:
    """What the user has added or changed. A folder of theirs is named, and not searched."""
    found = []
    for path in sorted(place.iterdir()):
        name = path.relative_to(root).as_posix()
        if LITTER.fullmatch(path.name) and path.is_file():
            continue
        if path.is_symlink():
            found.append(name)
        elif path.is_dir() and any(each.startswith(f"{name}/") for each in own):
            found += _others(path, root, own)
        elif not (name in own and path.is_file() and own[name] == digest(path)):
            found.append(name)
    return found
