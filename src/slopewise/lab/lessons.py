"""The course: a folder of `course/` for each page, holding one Markdown file a language."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from slopewise.lab.stages import Stage, split
from slopewise.words import catalogue

FOLDER = Path(__file__).parent / "course"


@dataclass(frozen=True)
class Lesson:
    """A page's front matter and text. Apart from the title, all of it is Markdown."""

    slug: str
    #: The language of the text, which is English where there is no translation yet.
    lang: str
    stages: list[Stage]
    #: The text under the figure.
    body: str
    title: str
    summary: str
    #: The place in the course. A page without one is a tool, and is listed apart.
    order: int | None = None
    #: Whether it is off the main path, to be read when another lesson needs it.
    background: bool = False
    goals: list[str] = field(default_factory=list)
    prerequisites: list[str] = field(default_factory=list)
    next: list[str] = field(default_factory=list)
    #: Each has a `question` and `options`, which have `text`, `why` and perhaps `right`.
    quiz: list[dict[str, Any]] = field(default_factory=list)
    #: What it adds to the glossary: a `term` and its `meaning`, by the name of their anchor.
    terms: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def words(self) -> dict[str, str]:
        """The page's fixed phrases, in the language of its text."""
        return dict(catalogue("lab_lesson", self.lang)["page"])

    @property
    def picture(self) -> str:
        """The SVG shown in the index, if the page has one."""
        path = FOLDER / self.slug / "picture.svg"
        return path.read_text(encoding="utf-8") if path.exists() else ""


@cache
def course(lang: str) -> dict[str, Lesson]:
    """Every page by its slug: the lessons in order, then the tools."""
    pages = [_read(path.parent, lang) for path in FOLDER.glob("*/en.md")]
    pages.sort(key=lambda page: (page.order is None, page.order, page.slug))
    return {page.slug: page for page in pages}


def _read(folder: Path, lang: str) -> Lesson:
    lang = lang if (folder / f"{lang}.md").exists() else "en"
    front_matter, text = _parts(folder / f"{lang}.md")
    stages, body = split(text, english=_parts(folder / "en.md")[1])
    return Lesson(folder.name, lang, stages, body, **tomllib.loads(front_matter))


def _parts(path: Path) -> list[str]:
    """The front matter and the text."""
    return path.read_text(encoding="utf-8").split("+++\n", 2)[1:]
