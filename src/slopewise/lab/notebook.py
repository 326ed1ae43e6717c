"""The carrier for notebooks: one figure as a widget, whose calls the kernel answers."""

import json
import posixpath
import re
from collections.abc import Mapping
from typing import Any

from slopewise.api import Run
from slopewise.api.result import known_language
from slopewise.errors import InputError, needs_extra
from slopewise.lab import pages, scenes
from slopewise.lab.lessons import course
from slopewise.words import say

with needs_extra("notebook"):
    from anywidget import AnyWidget
    from traitlets import Dict

IMPORT = re.compile(r'(?<=from ")\.[^"]+|(?<=^import ")\.[^"]+', re.MULTILINE)


def lesson(name: str, lang: str, state: Mapping[str, Any]) -> "Widget":
    if name not in list(course("en")):
        raise InputError("notebook.no_lesson", name=str(name), known=", ".join(course("en")))
    # An array is as welcome as a list.
    plain = {key: each.tolist() if hasattr(each, "tolist") else each for key, each in state.items()}
    return Widget(name, known_language(lang), plain)


def explore(run: Run, lang: str) -> "Widget":
    from slopewise.lab.workbench import open_run

    return Widget("workbench", known_language(lang), open_run(run))


class Widget(AnyWidget):
    """A page's figure. Its state lives in the browser, so each view of it has its own."""

    _esm = pages.WEB / "carriers" / "notebook.js"
    _setup = Dict().tag(sync=True)

    def __init__(self, name: str, lang: str, state: Mapping[str, Any]) -> None:
        figure = pages.figure(name, lang, state)
        if error := figure["first"].get("error"):
            setting = str(error["field"]).partition(".")[0]
            key = "notebook.bad_setting" if setting in state else "notebook.refused"
            raise InputError(key, name=setting, reason=error["message"])
        known = list(figure["first"]["state"])
        if unknown := [each for each in state if each not in known and each[0] != "_"]:
            raise InputError("notebook.no_setting", name=unknown[0], known=", ".join(known))
        sheets = [pages.WEB / sheet for sheet in [*pages.SHEETS, f"views/{name}.css"]]
        super().__init__(
            _setup={
                "lang": lang,
                "figure": json.dumps(figure),
                "modules": list(_modules(["figure.js", f"views/{name}.js"], {}).items()),
                "styles": "".join(each.read_text("utf-8") for each in sheets if each.exists()),
            }
        )
        self._title, self._lang = course(lang)[name].title, lang
        self._pieces: dict[str, list[str]] = {}
        self.on_msg(self._answer)

    def __repr__(self) -> str:
        """What a saved notebook shows where no kernel is running."""
        return say("notebook.placeholder", self._lang, title=self._title)

    def _answer(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        """A request comes in pieces, for it may hold a whole table."""
        self._pieces.setdefault(request["id"], []).append(request["piece"])
        if not request["isLast"]:
            return
        state, reply = "".join(self._pieces.pop(request["id"])), None
        try:
            reply = scenes.reply(request["name"], json.loads(state), self._lang)
        finally:  # Even after a fault or an interrupt, or the figure would wait for ever.
            self.send({"id": request["id"], "reply": reply})


def _modules(paths: list[str], found: dict[str, str]) -> dict[str, str]:
    """These scripts, each after all that it imports, which it then names as `slopewise:PATH`."""
    for path in paths:
        if path in found:
            continue
        source = (pages.WEB / path).read_text("utf-8")
        for relative in IMPORT.findall(source):
            target = posixpath.normpath(f"{path}/../{relative}")
            _modules([target], found)
            source = source.replace(f'"{relative}"', f'"slopewise:{target}"')
        found[path] = source
    return found
