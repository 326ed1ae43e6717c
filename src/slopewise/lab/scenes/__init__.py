"""Scenes: a figure's state in; its geometry, numbers and sentences out.

Each module here defines `scene(fields, lang)`, a function that also runs under Pyodide. All but the
workbench's are pure. Every carrier reaches them through `call`.
"""

import json
from functools import partial
from typing import Any

from slopewise.errors import InputError
from slopewise.explain.repeat import flag
from slopewise.lab import discovery
from slopewise.lab.fields import FieldError, Fields
from slopewise.words import options_as, say

Json = dict[str, Any]

LARGEST_REQUEST = 1_000_000  # Bytes.
#: The workbench's control for each option. Those for reading a file are labelled with their flags.
CONTROLS = {
    "target": "target",
    "features": "features",
    "drop": "features",
    "loss": "loss_menu",
    "formula": "formula",
    "start": "start_values",
    "delta": "delta",
}


def call(name: str, state: object, lang: str = "en") -> Json:
    """Reply with `{"state", "scene"}`, or for bad input with `{"error": {"field", "message"}}`."""
    with options_as(partial(_control, lang)):
        try:
            if name not in discovery.names(__name__) or not isinstance(state, dict):
                raise InputError("lab.errors.bad_request")
            fields = Fields(state)
            scene = discovery.module(__name__, name).scene(fields, lang)
        except InputError as error:
            return refusal(error, lang)
    return {"state": fields.state, "scene": scene}


def reply(name: str, state: object, lang: str) -> str:
    """What `call` returns, as text that a browser can parse."""
    return json.dumps(call(name, state, lang), allow_nan=False, separators=(",", ":"))


def largest_request(name: str) -> int:
    """The bytes that a call may hold. A scene that takes files declares `EXTRA_BYTES`."""
    scene = discovery.module(__name__, name) if name in discovery.names(__name__) else None
    return LARGEST_REQUEST + int(getattr(scene, "EXTRA_BYTES", 0))


def refusal(error: InputError, lang: str) -> Json:
    field = error.field if isinstance(error, FieldError) else None
    return {"error": {"field": field, "message": error.explain(lang)}}


def _control(lang: str, option: str, value: object) -> str:
    if option not in CONTROLS:
        return flag(option, value)
    path = [CONTROLS[option], *([f"names.{option}.{value}"] if value else [])]
    labels = [say(f"lab_workbench.figure.{key}", lang) for key in path]
    return say("language.quoted", lang, text=" → ".join(labels))
