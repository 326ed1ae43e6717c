"""Scenes: a figure's state in; its geometry, numbers and sentences out.

Each module here defines `scene(fields, lang)`, a function that also runs under Pyodide. All but the
workbench's are pure. Every carrier reaches them through `call`.
"""

import json
from typing import Any

from slopewise.errors import InputError
from slopewise.lab import discovery
from slopewise.lab.fields import FieldError, Fields

Json = dict[str, Any]

LARGEST_REQUEST = 1_000_000  # Bytes.


def call(name: str, state: object, lang: str = "en") -> Json:
    """Reply with `{"state", "scene"}`, or for bad input with `{"error": {"field", "message"}}`."""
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
