"""The one kind of error that bad input raises."""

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
