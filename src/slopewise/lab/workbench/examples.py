"""Generated tables, each with something to find out. Their headings are in the page's language."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator

from slopewise.lab.workbench.bench import Bench
from slopewise.tables import read_table
from slopewise.words import catalogue

#: From a source of chance and the example's category names, to its columns.
Recipe = Callable[[Generator, list[str]], list[Iterable[Any]]]


def _flats(random: Generator, districts: list[str]) -> list[Iterable[Any]]:
    """Categories, a few gaps, and a year that lies far from zero."""
    district, area = random.integers(0, 3, 150), random.uniform(28, 120, 150).round()
    built = random.integers(1960, 2024, 150)
    price = 30 + 2.6 * area + 0.9 * (built - 1960) - 35 * district + random.normal(0, 16, 150)
    years = ["" if row % 50 == 7 else year for row, year in enumerate(built)]
    return [np.array(districts)[district], area.astype(int), years, price.round(1)]


def _deliveries(random: Generator, _: list[str]) -> list[Iterable[Any]]:
    """One feature, and a few wild values that pull squared error off the line."""
    noise, distance = random.normal(0, 1.5, 60), random.uniform(0.3, 6, 60).round(1)
    minutes = 8 + 4 * distance + noise
    minutes[np.argsort(distance, kind="stable")[[-2, -6, -11, -15]]] += 45
    return [distance, minutes.round(1)]


def _exams(random: Generator, results: list[str]) -> list[Iterable[Any]]:
    """Two classes that overlap."""
    study, sleep = random.uniform(0, 12, 200).round(1), random.normal(7, 1.1, 200).round(1)
    passed = 0.7 * (study - 5) + 0.8 * (sleep - 7) + random.logistic(size=200) > 0
    return [study, sleep, np.array(results)[passed.astype(int)]]


def _twins(random: Generator, _: list[str]) -> list[Iterable[Any]]:
    """One measurement, entered twice in different units."""
    celsius, rain = random.uniform(12, 35, 90).round(1), random.exponential(3, 90).round(1)
    sales = 40 + 9 * celsius - 6 * rain + random.normal(0, 20, 90)
    return [celsius, (1.8 * celsius + 32).round(), rain, sales.round().astype(int)]


def _tea(random: Generator, _: list[str]) -> list[Iterable[Any]]:
    """A curve that levels off, which no line or parabola does."""
    minutes = np.arange(0, 92, 2)
    return [minutes, (21 + 70 * np.exp(-0.05 * minutes) + random.normal(0, 1, 46)).round(1)]


def _fruit(random: Generator, kinds: list[str]) -> list[Iterable[Any]]:
    """Three classes, each of which overlaps another."""
    kind = random.integers(0, 3, 150)
    width = np.array([7.4, 6.1, 6.3])[kind] + random.normal(0, 0.55, 150)
    height = np.array([7.0, 7.6, 9.2])[kind] + random.normal(0, 0.7, 150)
    return [width.round(1), height.round(1), np.array(kinds)[kind]]


EXAMPLES: dict[str, Recipe] = {
    "flats": _flats,
    "deliveries": _deliveries,
    "exams": _exams,
    "twins": _twins,
    "tea": _tea,
    "fruit": _fruit,
}
#: What an example's button sets.
SETTINGS = {"tea": {"formula": "$2 = c + a*exp(-k*$1)"}}


def example_csv(name: str, lang: str) -> str:
    words = catalogue("lab_workbench", lang)["examples"][name]
    columns = EXAMPLES[name](np.random.default_rng(1), words.get("categories", []))
    rows = [words["columns"], *zip(*columns, strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@cache
def example(name: str, lang: str) -> Bench:
    return Bench(read_table(example_csv(name, lang).encode()), f"{name}.csv")
