"""The lab's pages as HTML. Their links are relative, so they work under any path."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from slopewise.lab import discovery, exercises, scenes
from slopewise.lab.lessons import course
from slopewise.lab.prose import to_html
from slopewise.lab.scenes import Json
from slopewise.lab.stages import Stage
from slopewise.words import catalogue, languages, say

#: The scripts and styles, which pages expect at `web/` beside the language folders.
WEB = Path(__file__).parent / "web"
#: The styles that any figure needs, in order. Its view may have a sheet of its own too.
SHEETS = [f"styles/{name}.css" for name in ("theme", "controls", "plot", "figure")]

TEMPLATES = Environment(
    loader=PackageLoader("slopewise.lab"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}


def addresses() -> list[str]:
    """Every page, from the lab's root: `en/`, `en/mse/` and so on."""
    slugs = ["", "glossary/", *(f"{slug}/" for slug in course("en"))]
    return [f"{lang}/{slug}" for lang in languages() for slug in slugs]


@cache
def render(address: str, carrier: str = "http") -> str:
    """The page at one of `addresses()`. It reaches scenes through `web/carriers/{carrier}.js`."""
    lang, slug, *_ = address.split("/")
    if not slug:
        return _fill("index.html", lang, "../", "", carrier)
    if slug == "glossary":
        return _fill("glossary.html", lang, "../../", "glossary/", carrier, terms=_terms(lang))
    lesson = course(lang)[slug]
    practice = [
        scenes.call("exercise", {"lesson": slug, "name": name}, lang) for name in exercises.of(slug)
    ]
    return _fill(
        "lesson.html",
        lang,
        "../../",
        f"{slug}/",
        carrier,
        lesson=lesson,
        styled=(WEB / "views" / f"{slug}.css").exists(),
        setup={
            "carrier": carrier,
            "figure": figure(slug, lang),
            "stages": [_stage(stage, slug, lang) for stage in lesson.stages],
            "exercises": practice,
        },
    )


def render_entrance(carrier: str) -> str:
    """The root of a static site, which sends each reader on to their own language."""
    return _fill("signpost.html", "en", "./", "", carrier, headline="headline")


def render_missing(address: str) -> str:
    """What to show at an address that has no page."""
    lang = next((lang for lang in languages() if address.startswith(f"{lang}/")), "en")
    root = "../" * address.count("/") or "./"
    return _fill("signpost.html", lang, root, "", "http", headline="missing")


def figure(name: str, lang: str, state: Mapping[str, object] | None = None) -> Json:
    """What `mount` in `web/figure.js` needs besides a view and a `call`."""
    words: Json = {}
    for topic in ("site", "notebook", "lab", discovery.topic(name)):
        words |= catalogue(topic, lang)["figure"]
    return {"name": name, "words": words, "first": scenes.call(name, dict(state or {}), lang)}


def _stage(stage: Stage, slug: str, lang: str) -> Json:
    """What `web/stages.js` needs. With its first scene, a stage opens before the engine starts."""
    return {
        "first": scenes.call(slug, stage.state, lang) if stage.state else None,
        "show": stage.show,
        "keep": stage.keep,
        "optional": stage.optional,
        "tasks": [
            {"id": t.key, "isQuestion": bool(t.options), "reveal": t.reveal, "changes": t.then}
            for t in stage.tasks
        ],
    }


def _terms(lang: str) -> list[Json]:
    """Every lesson's terms, each with its name in the other languages."""
    return [
        {
            "id": name,
            "lesson": lesson,
            "others": {
                other: course(other)[slug].terms[name]["term"]
                for other in languages()
                if other != lang and name in course(other)[slug].terms
            },
            **entry,
        }
        for slug, lesson in course(lang).items()
        for name, entry in lesson.terms.items()
    ]


def _fill(template: str, lang: str, root: str, place: str, carrier: str, **values: object) -> str:
    pages = course(lang).values()
    return TEMPLATES.get_template(template).render(
        lang=lang,
        root=root,
        place=place,
        sheets=SHEETS,
        is_static=carrier != "http",
        languages={code: say("language.name", code) for code in languages()},
        words=catalogue("lab", lang)["page"] | catalogue("site", lang)["page"],
        lessons=[page for page in pages if page.order is not None and not page.background],
        background=[page for page in pages if page.background],
        tools=[page for page in pages if page.order is None],
        prose=to_html,
        inline=partial(to_html, inline=True),
        **values,
    )
