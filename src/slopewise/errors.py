"""The errors that users can cause."""

from collections.abc import Iterator
from contextlib import contextmanager

from slopewise.words import say


class InputError(ValueError):
    """Bad input, held as a key of `words` and its values so that any language can tell it."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key)
        self.key = key
        self.values = values

    def explain(self, lang: str = "en") -> str:
        return say(self.key, lang, **self.values)

    def __str__(self) -> str:
        return self.explain()


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = say("api.needs_extra", extra=extra, module=error.name)
        raise ModuleNotFoundError(message, name=error.name) from None
