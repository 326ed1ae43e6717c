import pickle
import re
from pathlib import Path
from string import Formatter

import numpy as np
import pytest

import slopewise as sw
from slopewise import words
from slopewise.errors import InputError

TOPICS = sorted({path.stem for path in words.FOLDER.glob("*/*.toml")})


def placeholders(node, prefix=""):
    """Map each dotted key to the names of the fields in its template."""
    if isinstance(node, str):
        return {prefix: {name for _, name, _, _ in Formatter().parse(node) if name}}
    children = node.items() if isinstance(node, dict) else enumerate(node)
    found = [placeholders(child, f"{prefix}.{key}") for key, child in children]
    return {key: names for part in found for key, names in part.items()}


@pytest.mark.parametrize("lang", [lang for lang in words.languages() if lang != "en"])
@pytest.mark.parametrize("topic", TOPICS)
def test_every_language_has_the_same_sentences_and_placeholders(topic, lang):
    assert placeholders(words.catalogue(topic, lang)) == placeholders(words.catalogue(topic, "en"))


def test_every_key_in_the_source_has_a_sentence():
    known = {key for topic in TOPICS for key in placeholders(words.catalogue(topic, "en"), topic)}
    source = "".join(p.read_text("utf-8") for p in Path(words.FOLDER.parent).rglob("*.py"))
    used = set(re.findall(r'(?:InputError|\bsay)\(\s*"(\w+(?:\.\w+)+)"', source))
    assert used
    assert used <= known


@pytest.mark.parametrize(
    ("value", "text"),
    [(2 / 3, "0.667"), (4207.1, "4207"), (1.2e-7, "1.2e-7"), (5.6e9, "5.6e9"), (-0.0, "0")],
)
def test_numbers_can_be_typed_back_in(value, text):
    assert words.number(value) == text


@pytest.mark.parametrize(
    ("n", "form"),
    [
        (1, "шаг"),
        (2, "шага"),
        (5, "шагов"),
        (11, "шагов"),
        (21, "шаг"),
        (112, "шагов"),
        (245000000021.0, "шагов"),
    ],
)
def test_russian_nouns_agree_with_their_number(n, form):
    assert words._Writer("ru").format("{n:шаг|шага|шагов}", n=n) == form


@pytest.mark.parametrize("kind", [int, np.int32, np.uint64])
def test_every_count_is_grouped(kind):
    assert [words.written(kind(n), "en") for n in (999, 1000, 12345)] == ["999", "1,000", "12,345"]
    assert words.written(kind(1234567), "ru") == "1\xa0234\xa0567"


def test_wide_letters_take_two_columns_and_accents_none():
    assert [words.width(text) for text in ("price", "价格", "и\u0306")] == [5, 4, 1]


def test_the_systems_reason_is_translated(tmp_path):
    with pytest.raises(InputError) as caught:
        sw.load(tmp_path / "absent.json")
    assert caught.value.explain("ru").endswith(": такого файла или папки нет.")


def test_long_lists_are_cut_short():
    assert words._Writer("en").format("{names:q}", names=["a", "{b}"]) == "“a” and “{b}”"
    assert words._Writer("en").format("{n}", n=list(range(20))) == "0, 1, 2, 3, 4, 5 and 14 more"


def test_an_error_survives_the_trip_between_processes():
    error = pickle.loads(pickle.dumps(InputError("language.more", shown="a", n=2)))
    assert (str(error), error.explain("ru")) == ("a and 2 more", "a и ещё 2")
