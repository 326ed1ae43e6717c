"""A t27 spec: the verdicts of its checks, and one call that can be stepped through."""

from functools import cache, lru_cache

from slopewise import t27
from slopewise.lab import arguments
from slopewise.lab.fields import Fields
from slopewise.lab.scenes import Json
from slopewise.lab.translator import Translator
from slopewise.words import say

FILE = "spec.t27"
OWN = "own"
LONGEST_SPEC = 100_000  # Characters.
LONGEST_ARGUMENTS = 10_000

POINTS = {"predictions": "[1.5, 2, 2]", "targets": "[1, 2, 3]"}
LINE = {"line": "Line{ .w = 0, .b = 0 }", "xs": "[0, 1]", "ys": "[1, 3]", "rate": "0.1"}
#: The specs on offer, with the arguments that each starts from.
EXAMPLES = {
    "mse": POINTS | {"reduction": ".mean"},
    "line_step": LINE,
    "half_mse": POINTS,
    "mae": POINTS,
    "huber": POINTS,
    "logistic": {"predictions": "[2, -1, 0.5]", "targets": "[1, 0, 0]"},
    OWN: POINTS,
}
#: Errors small and large, of both signs, so that each branch of an example's loss is reached.
TRIAL = LINE | {"predictions": "[0.3, 0.45, -3.1, 4.3]", "targets": "[1, 0, 1, 0]"}


def scene(fields: Fields, lang: str) -> Json:
    name = fields.choice("spec", list(EXAMPLES))
    text = _original(name)
    if "_source" in fields.given:
        text = fields.text("_source", text, LONGEST_SPEC)
    wanted = fields.text("call", "", LONGEST_SPEC)
    typed = arguments.read(fields.text("args", "", LONGEST_ARGUMENTS))
    step = fields.whole("step", 0, 0, 10**9)

    spec, checks, problems = _checked(text)
    call, tell = None, Translator("lab_player", lang)
    if spec and spec.functions:
        chosen = next(
            each for each in (wanted, "forward", *spec.functions) if each in spec.functions
        )
        call = _call(spec, spec.functions[chosen], EXAMPLES[name] | typed, step, lang)
    last = call["last"] if call else 0
    fields.state["step"] = step = min(step, last)

    passed = sum(check.verdict == "pass" for check in checks)
    score = tell("score", passed=passed, total=len(checks)) if spec else tell("unread")
    is_through = call and call["hasReturned"] and 0 < step == last
    faults = [_fault(problem, lang) for problem in problems]
    failed = [check.name for check in checks if check.verdict == "fail"]
    catchers = failed if failed and spec and _differing(spec, name) == ["backward"] else []
    return {
        "originals": {each: _original(each) for each in EXAMPLES},
        "longest": LONGEST_SPEC,
        "isRead": spec is not None,
        "problems": [fault for fault in faults if not (call and fault == call["fault"])],
        "warnings": [_fault(warning, lang) for warning in spec.warnings] if spec else [],
        "checks": [_verdict(check, lang) for check in checks],
        "passed": passed,
        "score": score,
        "functions": list(spec.functions) if spec else [],
        "call": call,
        "isLast": step == last,
        "tasks": tell.tasks({"through": is_through, "break": catchers}, n=step, names=catchers),
        "announcement": call["now"]["where"] if call and step else tell("announce", score=score),
    }


@cache
def _original(name: str) -> str:
    return "" if name == OWN else (t27.SPECS / f"{name}.t27").read_text(encoding="utf-8")


# Each step through a call sends the same text again, and a runaway is not worth running twice.
@lru_cache(maxsize=8)
def _checked(text: str) -> tuple[t27.Spec | None, list[t27.CheckResult], list[t27.SpecError]]:
    try:
        spec = t27.loads(text, FILE)
    except t27.SpecError as error:
        return None, [], [error]
    return spec, spec.check(), spec.problems


@lru_cache(maxsize=8)
def _evaluated(spec: t27.Spec, function: str, *texts: str) -> t27.Evaluation:
    try:
        return spec.evaluate(function, *texts, trace=True)
    except t27.SpecError as error:
        return t27.Evaluation(None, {}, error)


def _call(
    spec: t27.Spec, function: t27.Signature, known: dict[str, str], step: int, lang: str
) -> Json:
    texts = arguments.filled(spec, function, known)
    run = _evaluated(spec, function.name, *texts.values())
    last = max(len(run.steps) - 1, 0)
    return {
        "name": function.name,
        "line": function.line,
        "arguments": [
            {"name": name, "type": function.parameters[name], "text": text}
            for name, text in texts.items()
        ],
        "result": run.result,
        "written": list(run.written.items()),
        "fault": run.error and _fault(run.error, lang),
        "last": last,
        "now": _moment(run, min(step, last), lang) if run.steps else None,
        "hasReturned": not (run.error or run.truncated),
    }


def _moment(run: t27.Evaluation, step: int, lang: str) -> Json:
    """Where a call stands at one step, and which variables have just changed."""
    now = run.steps[step]
    # The step before in this same call; a shallower one would mean that the call has just begun.
    before = next((each for each in reversed(run.steps[:step]) if each.depth <= now.depth), now)
    is_same_call = (before.depth, before.function) == (now.depth, now.function)
    earlier = before.variables if is_same_call else {}
    if step == len(run.steps) - 1 and (run.truncated or run.error):
        place = "truncated" if run.truncated else "stopped"
    elif now.returned is not None:
        place = "returns"
    elif step == len(run.steps) - 1:
        place = "ends"
    else:
        place = "before" if now.path == FILE else "imported"
    values = {"function": now.function, "line": str(now.line), "value": now.returned}
    return {
        "line": now.line if now.path == FILE else None,
        "where": say(f"lab_player.where.{place}", lang, n=len(run.steps), **values),
        "variables": [
            {"name": name, "value": value, "isFresh": earlier.get(name) != value}
            for name, value in now.variables.items()
        ],
    }


def _fault(error: t27.SpecError, lang: str) -> Json:
    is_here = error.at.path == FILE
    return {
        "message": _without_root(error).message(lang),
        "line": error.at.line if is_here else None,
        "column": error.at.column,
        "argument": None if is_here else error.at.path,
        "excerpt": error.at.excerpt() if is_here else "",
    }


def _without_root(error: t27.SpecError) -> t27.SpecError:
    """The player has no folder to import from, so it must not advise naming one."""
    key = "lab_player.no_import" if error.key == "t27.imports.no_root" else error.key
    causes = {k: _without_root(v) for k, v in error.values.items() if isinstance(v, t27.SpecError)}
    return t27.SpecError(key, error.at, **error.values | causes)


def _verdict(check: t27.CheckResult, lang: str) -> Json:
    return check.to_dict(lang) | {
        "error": check.error and _fault(check.error, lang),
        "label": say(f"t27.verdict.{check.verdict}", lang),
    }


def _differing(spec: t27.Spec, example: str) -> list[str]:
    """Which of `forward` and `backward` no longer answer as the example's do."""
    original = _checked(_original(example))[0]

    def answer(spec: t27.Spec | None, name: str) -> object:
        if not spec or name not in spec.functions:
            return None
        run = _evaluated(spec, name, *arguments.filled(spec, spec.functions[name], TRIAL).values())
        return run.result, list(run.written.values())

    return [
        name for name in ("forward", "backward") if answer(spec, name) != answer(original, name)
    ]
