"""What `sw.watch()` returns: a context manager while the block runs, and its result afterwards."""

import sys
from contextlib import suppress
from dataclasses import asdict
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from slopewise.api.files import save_figure, write_atomically
from slopewise.api.result import Result, known_language, strict
from slopewise.engine.arrays import Array
from slopewise.errors import needs_extra
from slopewise.explain.explanation import Explanation
from slopewise.watch import sentences
from slopewise.watch.finding import LoopFinding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from slopewise.watch.hooks import Hooks
    from slopewise.watch.loop import Loop


class Watch(Result):
    def __init__(self, lang: str = "en") -> None:
        self.lang = known_language(lang)
        #: One for each mistake, in the order in which they were found.
        self.findings: list[LoopFinding] = []
        self._hooks: Hooks | None = None
        self._printed = 0
        self._is_live = False

    def __enter__(self) -> Self:
        with needs_extra("torch"):
            from slopewise.watch.hooks import Hooks
            from slopewise.watch.monitor import Monitor

        self.findings, self._printed, self._is_live = [], 0, True
        self._hooks = Hooks(Monitor(self._found))
        self._hooks.attach()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._is_live = False
        if self._hooks:
            self._hooks.detach()
            self._hooks.monitor.finish(was_interrupted=error_type is not None)
            self._hooks.monitor.close()
        _tell(sentences.summary(self.explanation(self.lang), self._printed))

    @property
    def losses(self) -> Array:
        """The loss at each call of `backward`. Several loops follow one another."""
        return np.concatenate([[], *(loop.losses for loop in self._loops)])

    def plot(self, path: str | PathLike[str] | None = None, lang: str | None = None) -> "Figure":
        """Draw the loss, the gradient's norm and the rate against its limit."""
        from slopewise.watch import charts

        lang = known_language(lang or self.lang)
        return save_figure(charts.picture(self._loops, self.findings, lang), path)

    def report(self, path: str | PathLike[str], lang: str | None = None) -> None:
        """Write the findings and the charts as one page. It holds no data and no folder's name."""
        from slopewise.watch import charts

        lang = known_language(lang or self.lang)
        page = charts.report(self._explanation(lang), self._loops, lang)
        write_atomically(path, page.encode())

    def to_dict(self) -> dict[str, Any]:
        findings = [
            asdict(each) | {"text": sentences.paragraph(sentences.advice(each, self.lang))}
            for each in self.findings
        ]
        loops = [loop.to_dict() for loop in self._loops]
        return strict({"findings": findings, "loops": loops, "skipped": list(self._skipped)})

    @property
    def _loops(self) -> list["Loop"]:
        return [each.loop for each in self._hooks.monitor.examiners] if self._hooks else []

    @property
    def _skipped(self) -> dict[str, dict[str, Any]]:
        return self._hooks.monitor.skipped if self._hooks else {}

    def _explanation(self, lang: str) -> Explanation:
        return sentences.explanation(self._loops, self.findings, self._skipped, lang)

    def _found(self, finding: LoopFinding) -> None:
        """Code that trains several models repeats its mistake, which is told once."""
        mistake = (finding.code, finding.file, finding.line)
        if any((each.code, each.file, each.line) == mistake for each in self.findings):
            return
        self.findings.append(finding)
        if self._is_live:
            _tell(sentences.paragraph(sentences.advice(finding, self.lang)) + "\n")
            self._printed += 1


def _tell(text: str) -> None:
    with suppress(OSError, ValueError):  # The script may have closed the stream.
        print(f"\n{text}", file=sys.stderr, flush=True)
