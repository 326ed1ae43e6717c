"""No input gets anything but a verdict or an error with a position."""

import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from slopewise import t27
from slopewise.t27 import limits

DOCS = Path(__file__).parents[2] / "docs" / "limits.md"
DEEP = 5000
WORDS = """( ) [ ] { } , ; : . .. ..= .? ? & ** as = += == < << - ! ~ % and or if else while for
switch return break const var fn struct enum null undefined true 0 1 -1 1e999 0.5 255u8 "s" f32 u8
bool void str []f32 [2]f32 ?u8 .len .none @abs @as @intCast @floatCast @enumFromInt @pow then given
assert test predictions grad Line forward""".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("body", "declarations", "code"),
    [
        ("while true { }", "", "steps"),
        ("for (0..1 << 62) |i| { }", "", "steps"),
        ("_ = f(0);", "fn f(n: u64) -> u64 { return f(n + 1); }", "depth"),
        ("_ = f();", f"fn f() -> i8 {{ return {'-' * 60}f(); }}", "depth"),
        ("f(60);", "fn f(n: u8) { if n > 0 { f(n - 1); f(n - 1); } }", "steps"),
        ("assert A == 1;", "const A = f(); fn f() -> u8 { return 1 + B; } var B = f();", "depth"),
        ("var a = [0] ** 1000000; while true { const b = a; }", "", "memory"),
    ],
)
def test_runaway_programs_fail(outcome, monkeypatch, body, declarations, code):
    monkeypatch.setattr(limits, "STEPS", 6_000_000 if code == "memory" else 200_000)
    assert outcome(body, declarations) == ("fail", f"limit.{code}")


def test_the_real_step_limit_stops_an_endless_loop(outcome):
    assert outcome("while true { }") == ("fail", "limit.steps")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("var a : [1 << 40]u8 = undefined;", "length"),
        ("var a = [[0] ** 100000] ** 100000;", "size"),
        ("var a : [9999][9999][0]u8 = undefined;", "size"),
        (f"_ = {'9' * DEEP};", "literal"),
        (f"_ = {'-' * DEEP}1;", "nesting"),
        (f"_ = {'-' * limits.NESTING}1;", "nesting"),
        (f"_ = 1{' + 1' * DEEP};", "nesting"),
        (f"assert 1 == 1{' and true' * DEEP};", "nesting"),
        (f"_ = {'[' * DEEP}1{']' * DEEP};", "nesting"),
        (f"var a : {'?' * DEEP}u8 = null;", "nesting"),
        ("if true {" * DEEP + "}" * DEEP, "nesting"),
        ("const a = 1;" + "const a = [a];" * 200, "nesting"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_too_large_is_refused_before_it_runs(outcome, body, code):
    assert outcome(body) == ("unsupported", f"limit.{code}")


def test_long_programs_that_are_not_deep_run(outcome):
    ladder = " else ".join(f"if x == {i} {{ y = {i}; }}" for i in range(500))
    body = f"var x = {'(' * DEEP}499{')' * DEEP}; var y = 0; {ladder} assert y == down(95) + 404;"
    down = "fn down(n: i64) -> i64 { if n == 0 { return 0; } else { return 1 + down(n - 1); } }"
    assert outcome(body, down) == ("pass", None)


def test_many_endless_checks_share_one_budget(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 50_000)
    monkeypatch.setattr(limits, "FILE_STEPS", 100_000)
    results = t27.loads("test a { while true { } }\n" * 3 + "invariant b : 1 < 2;").check()
    codes = [result.error and result.error.key for result in results]
    assert codes == ["t27.limit.steps", "t27.limit.steps", "t27.limit.late", None]


def test_a_long_input_earns_more_steps(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 1000)
    assert t27.load(t27.SPECS / "huber.t27").call("forward", [1] * 999, [0] * 999) == 0.5


@pytest.mark.parametrize(
    ("data", "code", "line"),
    [
        (b"module A;\n\xff\xfe\x00", "file.not_text", 2),
        ("module A;".encode("utf-16"), "file.not_text", 1),
        (b"\x00\x1b[2J" * 100, "syntax.unexpected", 1),
        (b" " * (limits.FILE_BYTES + 1), "limit.file", 1),
        (b"use a;\n" * 65, "limit.imports", 65),
    ],
    ids=lambda value: str(value)[:20],
)
def test_files_that_are_not_specs(tmp_path, data, code, line):
    (tmp_path / "odd.t27").write_bytes(data)
    with pytest.raises(t27.SpecError) as caught:
        t27.load(tmp_path / "odd.t27")
    assert (caught.value.key, caught.value.at.line) == (f"t27.{code}", line)
    assert str(caught.value).replace("\n", "").isprintable()


def mutant(text, rng):
    """The text with a few tokens swapped, mostly for others that may well still parse."""
    tokens = re.findall(r"\d+\.\d+|[@\w]+|\s+|[-+*/<>=!.]+|.", re.sub("//.*", "", text))
    places = [place for place, token in enumerate(tokens) if token.strip()]
    for place in rng.sample(places, rng.randint(1, 3)):
        alike = [t for t in tokens + WORDS if t[0].isalnum() == tokens[place][0].isalnum()]
        tokens[place] = rng.choice(alike if rng.random() < 0.8 else WORDS)
    return "".join(tokens)


def test_damaged_specs_get_a_verdict_or_a_position(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 50_000)
    rng, seen = random.Random(0), set()
    texts = [path.read_text(encoding="utf-8") for path in sorted(t27.SPECS.glob("*.t27"))]
    for _ in range(200):
        errors = []
        try:
            spec = t27.loads(mutant(rng.choice(texts), rng))
            seen |= {result.verdict for result in spec.check()}
            errors += [*spec.problems, *(result.error for result in spec.check())]
            with suppress(t27.SpecError):
                errors.append(spec.evaluate("forward", "[1, 0]", "[0, 1]", trace=True).error)
        except t27.SpecError as error:
            errors.append(error)
        for error in filter(None, errors):
            assert re.match(r"spec\.t27:\d+:\d+: .*\n.*\n *\^", error.explain("ru"))
    assert seen >= {"pass", "fail", "unsupported"}


def test_the_manual_states_every_limit():
    manual = DOCS.read_text(encoding="utf-8")
    values = [value for name, value in vars(limits).items() if name.isupper()]
    assert [value for value in values if not re.search(rf"\b{value:,}\b", manual)] == []


def test_a_very_deep_tree_is_never_built():
    with pytest.raises(t27.SpecError) as caught:
        t27.loads(f"fn f() -> i8 {{ return {'-' * DEEP}1; }}")
    assert caught.value.key == "t27.limit.nesting"
