"""A watched run in words."""

import re
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from slopewise.explain.explanation import Advice, Explanation, printable
from slopewise.watch.finding import LoopFinding
from slopewise.words import say

if TYPE_CHECKING:
    from slopewise.watch.loop import Loop

#: The files under which Jupyter and IPython run cells.
CELL = re.compile(r"ipykernel_\d+|<ipython-input")


def explanation(
    loops: list["Loop"], findings: list[LoopFinding], skipped: dict[str, dict[str, Any]], lang: str
) -> Explanation:
    story = []
    if len(loops) == 1 and loops[0].step > 1:
        first, last = loops[0].losses[0], loops[0].losses[-1]
        story.append(say("watch.summary.losses", lang, first=first, last=last))
    if not findings and any(loop.step >= 30 and loop.remaining() > 0.95 for loop in loops):
        story.append(say("watch.summary.unexplained", lang))
    return Explanation(
        headline(loops, findings, lang),
        story,
        notes=[say(f"watch.skipped.{why}", lang, **values) for why, values in skipped.items()],
        advice=[advice(finding, lang) for finding in findings],
        space=say("language.space", lang),
    )


def headline(loops: list["Loop"], findings: list[LoopFinding], lang: str) -> str:
    if not loops:
        return say("watch.summary.no_training", lang)
    faults = sum(finding.severity == "fault" for finding in findings)
    key = "faults" if faults else "advice" if findings else "none"
    steps = sum(loop.step for loop in loops)
    return say(f"watch.summary.{key}", lang, steps=steps, n=faults or len(findings))


def advice(finding: LoopFinding, lang: str) -> Advice:
    def part(key: str) -> str:
        values = {"line": str(finding.line), "step": finding.step} | finding.numbers
        return say(f"watch.{finding.code}.{key}", lang, **values)

    is_cell = CELL.search(finding.file)
    file = say("watch.summary.cell", lang) if is_cell else PurePath(finding.file).name
    title = say("watch.summary.title", lang, title=part("title"), file=file, line=str(finding.line))
    cause, remedy = part(f"{finding.cause}.cause"), part(f"{finding.cause}.remedy")
    return Advice(printable(title), cause, remedy, {})


def paragraph(advice: Advice) -> str:
    return "\n".join(map(printable, [advice.title, advice.cause, advice.remedy]))


def summary(whole: Explanation, printed: int) -> str:
    """The findings that were printed during the run are only listed."""
    opening = whole.space.join([whole.headline, *whole.story])
    listed = [f"  {each.title}" for each in whole.advice[:printed]]
    return "\n\n".join(
        ["\n".join([opening, *listed, *whole.notes]), *map(paragraph, whole.advice[printed:])]
    )
