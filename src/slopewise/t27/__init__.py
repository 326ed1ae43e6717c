"""Executable specs in the t27 language: load one, run its checks, and call its functions.

    spec = t27.load(t27.SPECS / "mse.t27")
    spec.check()                                # a verdict for each test and invariant
    spec.call("forward", [1.5, 2], [1, 2])      # 0.125

Text goes through `syntax` to a tree, through `checker` to a typed tree, and through `runtime` to
closures. No part of it ever reaches `eval` or `exec`.
"""

from pathlib import Path

from slopewise.t27.runtime.tracing import Step
from slopewise.t27.source import RunError, SpecError
from slopewise.t27.spec import Evaluation, Signature, Spec, load, loads
from slopewise.t27.verdicts import CheckResult, Clause, Verdict

#: The folder of the specs that come with Slopewise.
SPECS = Path(__file__).parent / "specs"

__all__ = [
    "SPECS",
    "CheckResult",
    "Clause",
    "Evaluation",
    "RunError",
    "Signature",
    "Spec",
    "SpecError",
    "Step",
    "Verdict",
    "load",
    "loads",
]
