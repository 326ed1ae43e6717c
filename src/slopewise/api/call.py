"""The call of `fit` that made a run, for a report to repeat and for remedies to amend."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from slopewise.api.inputs import listed
from slopewise.engine.diagnosis.finding import Finding


@dataclass(frozen=True)
class Call:
    file: str | None
    options: dict[str, Any]

    @classmethod
    def of(cls, X: Any, y: Any, options: dict[str, Any]) -> "Call":
        # A report is made to be sent, and the folders above a file are the sender's own business.
        file = Path(X).name if isinstance(X, str | PathLike) else None
        return cls(file, options | ({"target": y} if isinstance(y, str) else {}))

    def amending(self, finding: Finding) -> Finding:
        """A remedy clears only options that were given, and keeps what was dropped already."""
        given = self.options.get
        remedy = {k: v for k, v in finding.remedy.items() if v is not None or given(k) is not None}
        if "drop" in remedy:
            remedy["drop"] = [*(listed(given("drop")) or []), *remedy["drop"]]
        return replace(finding, remedy=remedy)
