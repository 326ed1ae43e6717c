"""Scenes: a figure's state in; its geometry, numbers and sentences out.

Each module here defines `scene(fields, lang)`, a pure function that also runs under Pyodide.
Every carrier reaches them through `call`.
"""

from typing import Any

from slopewise.errors import InputError
from slopewise.lab import discovery
from slopewise.lab.fields import FieldError, Fields

Json = dict[str, Any]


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


def refusal(error: InputError, lang: str) -> Json:
    field = error.field if isinstance(error, FieldError) else None
    return {"error": {"field": field, "message": error.explain(lang)}}
