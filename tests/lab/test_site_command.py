"""`slopewise site`: what it writes, and what it leaves when it cannot."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from zipfile import ZipFile

import pytest

from slopewise.errors import InputError
from slopewise.lab import pages, site
from slopewise.lab.site import engine, folder


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


@pytest.fixture
def runtime(tmp_path):
    """A folder that passes for Pyodide until a browser runs it."""
    place = tmp_path / "pyodide"
    place.mkdir()
    for name in engine.RUNTIME:
        (place / name).write_text(f'version = "{engine.VERSION}"')
    info = {"abi_version": "2026_0", "python": "3.14.2"}
    (place / engine.LOCK).write_text(json.dumps({"info": info}))
    return place


@pytest.fixture
def publish(tmp_path):
    """Put a small site of these files into `out`."""

    def put(files, destination=tmp_path / "out"):
        shutil.rmtree(draft := tmp_path / "draft", ignore_errors=True)
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text)
        folder.replace(destination, draft)
        return destination

    return put


def test_every_link_of_the_site_stays_inside_it(site_folder):
    for address in ["", *pages.addresses()]:
        html = (site_folder / address / "index.html").read_text("utf-8")
        for link in re.findall(r'(?:href|src)="(.*?)"', html):
            target = urlsplit(urljoin(f"/any/path/{address}", link)).path
            assert (site_folder / Path(target).relative_to("/any/path")).exists(), link


def test_the_libraries_keep_their_licences_and_lose_their_tests(site_folder):
    with ZipFile(site_folder / "engine" / "libraries.zip") as archive:
        names = archive.namelist()
    licensed = {name.split("-")[0] for name in names if "dist-info/licenses/" in name}
    assert licensed == {"numpy", "contourpy", "chardet", "lark"}
    assert not [name for name in names if "/tests/" in name and "dist-info" not in name]


def test_the_command_builds_without_npm_from_a_given_runtime(site_folder, tmp_path, monkeypatch):
    for name in engine.RUNTIME:
        shutil.copy(site_folder / "engine" / name.replace(".mjs", ".js"), tmp_path / name)
    (here := tmp_path / "my site").mkdir()
    monkeypatch.setenv("PATH", "")
    command = [sys.executable, "-m", "slopewise", "site", ".", "--pyodide", ".."]
    result = subprocess.run(command, cwd=here, capture_output=True, text=True)
    assert "python -m http.server" in result.stdout, result.stderr
    for name in ("pyodide.asm.wasm", "libraries.zip"):
        assert engine.digest(here / "engine" / name) == engine.digest(site_folder / "engine" / name)


def test_without_npm_the_message_names_both_ways_out(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    command = [sys.executable, "-m", "slopewise", "site", tmp_path / "new" / "out"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert re.fullmatch(r".*npm.*Install Node\.js.*--pyodide DIR\.\n", result.stderr)
    assert contents(tmp_path) == {}


def test_a_failed_npm_download_leaves_nothing(tmp_path, monkeypatch):
    if not shutil.which("npm"):
        pytest.skip("npm is not on PATH")
    monkeypatch.setenv("npm_config_offline", "true")
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "empty"))
    with pytest.raises(InputError, match=r"(?s)npm could not.*--pyodide.*ENOTCACHED"):
        site.build(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_failed_pip_download_leaves_the_earlier_site(publish, runtime, monkeypatch):
    before = contents(out := publish({"en/index.html": "old"}))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(InputError, match=r"(?s)pip could not.*No matching distribution"):
        site.build(out, runtime)
    assert contents(out) == before


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("<html>")])
def test_a_folder_that_is_not_pyodide_is_named(tmp_path, runtime, spoil):
    spoil(runtime / engine.LOCK)
    with pytest.raises(InputError, match=r"not a Pyodide runtime.*pyodide-lock\.json"):
        site.build(tmp_path / "out", runtime)


def test_another_version_of_pyodide_is_refused(tmp_path, runtime):
    (runtime / "pyodide.mjs").write_text('version = "315.0.0"')
    with pytest.raises(InputError, match=f"another version.*{engine.PYODIDE}"):
        site.build(tmp_path / "out", runtime)


def test_a_python_without_pip_is_told_so(tmp_path, runtime, monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)
    with pytest.raises(InputError, match="uv pip install pip"):
        site.build(tmp_path / "out", runtime)


@pytest.mark.parametrize("name", ["CNAME", "en/notes.txt", "en/index.html", folder.RECORD])
def test_a_file_that_the_user_added_or_changed_stops_the_build(publish, name):
    out = publish({"en/index.html": "ours"})
    (out / name).write_text("theirs")
    before = contents(out)
    with pytest.raises(InputError, match=f"{re.escape(name)}.*new or empty folder"):
        site.build(out)
    assert contents(out) == before


def test_what_a_file_manager_leaves_does_not_stop_the_build(publish):
    out = publish({"en/index.html": "old"})
    for name in (".DS_Store", "en/.DS_Store", "en/._index.html", "Thumbs.db"):
        (out / name).write_bytes(b"\0")
    assert (publish({"en/index.html": "new"}) / "en" / "index.html").read_text() == "new"


@pytest.mark.parametrize(("name", "message"), [("file", "is a file"), ("file/out", "Cannot write")])
def test_a_file_is_no_place_for_a_site(publish, tmp_path, name, message):
    (tmp_path / "file").write_text("theirs")
    with pytest.raises(InputError, match=message):
        publish({"index.html": ""}, tmp_path / name)
    assert (tmp_path / "file").read_text() == "theirs"


def test_a_site_of_version_1_is_replaced_whole(publish, tmp_path):
    (tmp_path / "out" / "gone").mkdir(parents=True)
    (tmp_path / "out" / "gone" / "index.html").write_text("abc")
    files = {"gone/index.html": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}
    (tmp_path / "out" / folder.RECORD).write_text(json.dumps({"version": 1, "files": files}))
    out = publish({"index.html": "new"})
    assert sorted(path.name for path in out.iterdir()) == ["index.html", folder.RECORD]


@pytest.mark.parametrize("is_new", [True, False])
def test_a_failure_half_way_is_taken_back(publish, tmp_path, monkeypatch, is_new):
    (home := tmp_path / "home").mkdir()
    if not is_new:
        publish({"a": "old", "b": "old"}, home / "deep" / "out")
    before, rename, arrivals = contents(home), Path.rename, []

    def failing(source, target):
        if source.parent.name == ".new":
            arrivals.append(source)
            if len(arrivals) == 2:
                raise OSError(28, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(InputError, match="No space left"):
        publish({"a": "new", "b": "new"}, home / "deep" / "out")
    assert contents(home) == before
