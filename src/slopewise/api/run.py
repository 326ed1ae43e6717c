"""The result of `fit`."""

from abc import ABC, abstractmethod
from dataclasses import asdict
from os import PathLike
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from slopewise import api
from slopewise.api.files import require_html, save_figure, write_atomically
from slopewise.api.inputs import Reading, Source
from slopewise.api.model import Model
from slopewise.api.options import Call
from slopewise.api.result import Result, known_language, strict
from slopewise.caching import cached
from slopewise.engine.arrays import Array, Indices
from slopewise.engine.data import Data
from slopewise.engine.descent import Trace
from slopewise.engine.diagnosis.convergence import diagnose
from slopewise.engine.diagnosis.evidence import Evidence
from slopewise.engine.diagnosis.finding import Finding
from slopewise.engine.diagnosis.verdict import Outcome, judge
from slopewise.engine.fast.threads import limit_blas
from slopewise.engine.inference.folds import fold_of
from slopewise.engine.inference.reasons import Reason
from slopewise.engine.inference.scoring import HeldOut, Scores
from slopewise.engine.inference.uncertainty import Uncertainty
from slopewise.errors import InputError
from slopewise.explain.model import Figures
from slopewise.words import say

if TYPE_CHECKING:
    from slopewise.explain.plots import Picture

FEW_VALUES = 10  # A target of no more whole numbers than this may well be classes.


class Run(Result, ABC):
    """A descent, and the model at its last point. The diagnosis is made on first use."""

    names: tuple[str, ...]
    coef: Array
    intercept: Any
    problem: Any
    l2, penalty = 0.0, "raw"

    def __init__(self, source: Source, trace: Trace, call: Call, test: Source | None) -> None:
        self.source, self.trace, self.call, self._test = source, trace, call, test
        self.automatic, self._seed = call.options["lr"] is None, int(call.options.get("seed") or 0)
        #: Entry 0 is the start. The path is in the data's own units.
        self.losses, self.path = trace.losses, trace.path
        self.params: Array = trace.path[-1]
        self.loss, self.steps = float(trace.losses[-1]), trace.steps
        self.lr, self.scale = trace.plan.lr, trace.plan.scale.value
        self.optimizer = trace.plan.optimizer

    @property
    @abstractmethod
    def evidence(self) -> Evidence: ...

    @property
    @abstractmethod
    def landscape(self) -> Any:
        """What `analyze` gives for the same data and method."""

    @property
    @abstractmethod
    def model(self) -> Model: ...

    @cached
    def outcome(self) -> Outcome:
        with limit_blas(self.source.data.size):
            return judge(self.evidence)

    @cached
    def diagnosis(self) -> list[Finding]:
        """The findings about the table, the descent and the columns."""
        with limit_blas(self.source.data.size):
            found = diagnose(self.evidence, self.outcome), *self._standing_findings()
        return [self.call.amending(each) for each in (*self.source.findings, *found) if each]

    @property
    @abstractmethod
    def findings(self) -> list[Finding]:
        """The diagnosis, and then the findings about the model."""

    @property
    def stderr(self) -> Array | None:
        """The standard error of each coefficient, or None where they have no meaning."""
        return None if isinstance(found := self._uncertainty, Reason) else found.stderr[:-1]

    @property
    def intercept_stderr(self) -> float | None:
        return None

    def intervals(self, level: float = 0.95) -> Array | None:
        """A row of (low, high) for each coefficient, and then for any intercept."""
        if not 0 < level < 1:
            raise InputError("trust.error.level", value=str(level))
        if isinstance(found := self._uncertainty, Reason):
            return None
        params = np.resize(self.params, len(found.stderr))
        return found.intervals(params, level)[
            : len(self.names) + (self.intercept_stderr is not None)
        ]

    @property
    def held_out(self) -> Scores | None:
        """The scores on the test table, or without one in five-fold cross-validation."""
        return None if isinstance(found := self._held_out, Reason) else dict(found.scores)

    @property
    def folds(self) -> Indices:
        """The fold, from 0 to 4, in which each row of the fit is held out."""
        return fold_of(0, self.source.data.rows, self._seed)

    @property
    def is_separable(self) -> bool:
        """Whether the classes can be told apart perfectly, so that the loss has no minimum."""
        return False

    @property
    def excess(self) -> Array:
        """Each loss minus the minimum. On a log axis it shows a crawl that the losses hide."""
        return self.evidence.excess

    @property
    def rmse(self) -> float | None:
        return self._scores.get("rmse")

    @property
    def r2(self) -> float | None:
        """None for classes, and where the target is constant."""
        return self._scores.get("r2")

    @property
    def accuracy(self) -> float | None:
        return self._scores.get("accuracy")

    @property
    def baseline_accuracy(self) -> float | None:
        """That of always guessing the commonest class."""
        return float(self._shares.max()) if self.source.classes else None

    def predict(self, X: Any, interval: float | None = None, **reading: Unpack[Reading]) -> Array:
        """With an `interval` such as 0.95, the columns are the prediction, its low and its high."""
        return (self._plain_model if interval is None else self.model).predict(
            X, interval, **reading
        )

    def save(self, path: str | PathLike[str]) -> None:
        self.model.save(path)

    def plot(self, path: str | PathLike[str] | None = None, lang: str = "en") -> "Picture":
        """Draw the fit and how the run reached it; save the figure if given a path."""
        return save_figure(self._picture(known_language(lang)), path)

    def report(self, path: str | PathLike[str], lang: str = "en") -> None:
        """Write one self-contained HTML page: the data, the model, the figures and the findings."""
        from slopewise.explain import pages

        require_html(path)
        lang = known_language(lang)
        page = pages.report(
            self.explanation(lang),
            self.plot(lang=lang),
            self.source.target,
            self.call.file,
            self.call.options,
            lang,
        )
        write_atomically(path, page.encode(errors="replace"))

    def explore(self, lang: str = "en") -> Any:
        """Open the workbench on this run, as a notebook's widget. It needs the extra `notebook`."""
        return api.explorer(self, lang)

    def to_dict(self) -> dict[str, Any]:
        stderr, source = self.stderr, self.source.to_dict()
        return strict(
            {
                "outcome": self.outcome.value,
                **self._estimates(),
                "stderr": None if stderr is None else by_name(self.names, stderr),
                "intercept_stderr": self.intercept_stderr,
                "loss": self.loss,
                "r2": None,
                **self._scores,
                **({"baseline_accuracy": self.baseline_accuracy} if self.source.classes else {}),
                "held_out": self.held_out,
                "l2": self.l2,
                "penalty": self.penalty,
                "steps": self.steps,
                "lr": self.lr,
                "lr_limit": self.landscape.lr_limit,
                "limit_kind": self.landscape.limit_kind,
                "scale": self.scale,
                "optimizer": {"name": self.optimizer.name, **asdict(self.optimizer)},
                "classes": self.source.classes and list(self.source.classes),
                **source,
                "notes": [
                    *source["notes"],
                    *({"code": code, "columns": [self.source.target]} for code in self._about_loss),
                ],
                "findings": [finding.to_dict() for finding in self.findings],
            }
        )

    @cached
    def _about_loss(self) -> list[str]:
        """The code of a note, if the user named no loss and the target has a say in it."""
        if self.call.options.get("loss", "given") is not None:
            return []
        if classes := self.source.classes:
            return ["logistic_chosen" if len(classes) == 2 else "softmax_chosen"]
        data, sketch = self.source.data, self.source.sketch
        y = data.y if isinstance(data, Data) else sketch.sample.table[:, -1] if sketch else None
        if y is None or len(y) < 2 * FEW_VALUES or (y[:100] % 1).any():
            return []
        values = np.unique(y)
        if (values % 1).any() or not 2 <= len(values) <= FEW_VALUES:
            return []
        return ["two_whole_numbers" if len(values) == 2 else "few_whole_numbers"]

    def _notes(self, lang: str) -> list[str]:
        told = {"target": self.source.target, "classes": list(map(str, self.source.classes or ()))}
        about_loss = [say(f"softmax.note.{code}", lang, **told) for code in self._about_loss]
        return [*self.source.describe(lang), *about_loss]

    @property
    def _figures(self) -> Figures:
        return Figures(
            self.source.target,
            {"loss": self.loss, **self._scores},
            self._uncertainty,
            self._held_out,
            self._test.to_dict()["rows_dropped"] if self._test else None,
            self.source.classes,
            self._shares,
        )

    @property
    def _model_fields(self) -> dict[str, Any]:
        names = "target", "inputs", "classes", "encoding"
        return {name: getattr(self.source, name) for name in names}

    @property
    @abstractmethod
    def _plain_model(self) -> Model:
        """It gives no intervals, and so needs nothing more of a file or a cluster."""

    @property
    @abstractmethod
    def _scores(self) -> Scores: ...

    @property
    @abstractmethod
    def _shares(self) -> Array:
        """Each class's share of the weight."""

    @property
    @abstractmethod
    def _uncertainty(self) -> Uncertainty | Reason: ...

    @property
    @abstractmethod
    def _held_out(self) -> HeldOut | Reason: ...

    @abstractmethod
    def _standing_findings(self) -> list[Finding]:
        """Those that hold for any run of this model on these rows."""

    @abstractmethod
    def _estimates(self) -> dict[str, Any]:
        """The parameters, for `to_dict`."""

    @abstractmethod
    def _picture(self, lang: str) -> "Picture": ...


def by_name(names: tuple[str, ...], values: Array) -> dict[str, float]:
    return dict(zip(names, values.tolist(), strict=True))
