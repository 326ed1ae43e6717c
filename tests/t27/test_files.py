"""Whole files: checks and where they end, imports, and positions."""

import pickle
import re
from pathlib import Path

import pytest

from slopewise import t27, words


def verdicts(spec):
    return {result.name: result.verdict for result in spec.check()}


def test_the_source_spec_passes(source_spec):
    assert list(verdicts(t27.loads(source_spec)).values()) == ["pass"] * 4


def test_a_wrong_gradient_fails_exactly_the_finite_difference_test(source_spec):
    broken = t27.loads(source_spec.replace("scale = 2.0", "scale = 1.0"))
    failing = {name: verdict for name, verdict in verdicts(broken).items() if verdict != "pass"}
    assert failing == {"backward_matches_finite_difference": "fail"}


def test_an_unreadable_check_leaves_the_others_running():
    spec = t27.loads("""
; a comment in the old style
module odd-name {
    use never::touched;
    var count = 0;
    test prose
        assert |x| isn't negative, for all (x
    bench speed
        target: < 10 cycles
    test "left open" {
        assert (1 == 1;
    test first
        given x : u8 = 1;
        const y = x +
            1
        when  count += 1
        then  y == 2
        and   count == 1
    const LIMIT = 3;
    invariant fresh_state : count == 0 and LIMIT == 3;
    test every_and_is_a_clause
        then true or false
        and  LIMIT == 4
}""")
    assert verdicts(spec) == {
        "prose": "unsupported",
        "left open": "unsupported",
        "first": "pass",
        "fresh_state": "pass",
        "every_and_is_a_clause": "fail",
    }
    assert (spec.name, spec.benches, spec.problems) == ("odd-name", ["speed"], [])
    assert spec.check()[0].error.at.line == 7


def test_clauses_report_their_values():
    (result,) = t27.loads("""
fn fill(v: []f32) { v[0] = 0.1; }
test values
    given v : [2]f32 = undefined
    when  fill(&v)
    then  v[0] > 0.0 and v[0] * 2.0 == 0.3 and v[1] == 0.0
    and   true""").check()
    assert [(clause.line, clause.values, clause.held) for clause in result.clauses] == [
        (4, [("v", "[undefined, undefined]")], None),
        (5, [("v", "[0.1, undefined]")], None),
        (6, [("v[0] > 0.0", "0.1 > 0.0"), ("v[0] * 2.0 == 0.3", "0.2 == 0.3")], False),
    ]
    assert str(result.error).splitlines() == [
        "spec.t27:6:26: The assertion does not hold: 0.2 == 0.3",
        "    then  v[0] > 0.0 and v[0] * 2.0 == 0.3 and v[1] == 0.0",
        "                         ^^^^^^^^^^^^^^^^^",
    ]


@pytest.mark.parametrize(
    ("text", "code", "line", "column"),
    [
        ("const A = 1\nconst B = 2;", "syntax.semicolon", 2, 1),
        ("fn f() {\n  return;\ntest t\n  then true", "syntax.unclosed", 1, 8),
        ("module M {\nconst A = 1;", "syntax.unclosed", 1, 10),
        ("const A = 1; /* /* */", "syntax.unclosed", 1, 14),
        ("fn f(p: *u8) {}", "syntax.unexpected", 1, 9),
        ("const A = 1;\nconst A = 2;", "check.twice", 2, 1),
        ("use a::{b, c};", "syntax.use", 1, 1),
        ("use ../secret;", "syntax.unexpected", 1, 1),
        ("const A = 12abc;", "syntax.number", 1, 11),
        ("# A heading", "syntax.unexpected", 1, 1),
    ],
)
def test_an_unreadable_declaration_rejects_the_file(text, code, line, column):
    with pytest.raises(t27.SpecError) as caught:
        t27.loads(text)
    error = pickle.loads(pickle.dumps(caught.value)).to_dict()
    assert (error["code"], error["line"], error["column"]) == (code, line, column)


def test_faults_and_warnings_are_reported_even_where_no_check_goes():
    spec = t27.loads("fn a() { const x = 1; x = 2; }\nfn b(n: u8) { n = 2; }\nfn c() -> u8 { }")
    assert [(e.key, e.at.line) for e in spec.problems] == [("t27.check.constant", 1)]
    assert [(e.key, e.at.line) for e in spec.warnings] == [("t27.check.reassigned", 2)]


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = (t27.SPECS / "mse.t27").read_text(encoding="utf-8")
    (tmp_path / "saved.t27").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert t27.load(tmp_path / "saved.t27").check() == t27.loads(text).check()


@pytest.fixture
def root(tmp_path):
    files = {
        "lib/shapes.t27": "module Other;\nconst SIDES = 4;\nenum Kind { a, b }\nconst OWN = 1;",
        "lib/broken.t27": "const = ;",
        "a.t27": "use b;\nconst X = b::Y;\nfn ping() -> u8 { return b::pong(); }",
        "b.t27": "use a;\nconst Y = a::X;\nfn pong() -> u8 { return a::ping(); }",
        "../secret.t27": "const KEY = 1;",
    }
    for name, text in files.items():
        path = tmp_path / "root" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "root" / "link.t27").symlink_to(tmp_path / "secret.t27")
    (tmp_path / "root" / "loop.t27").symlink_to("loop.t27")
    return tmp_path / "root"


@pytest.mark.parametrize(
    ("module", "claim", "code"),
    [
        ("lib::shapes", "shapes::SIDES == SIDES and shapes::Kind.a == Kind::a and OWN == 2", None),
        ("lib::broken", "OWN == 2", None),
        ("lib::broken", "broken::X == 1", "t27.syntax.unexpected"),
        ("lib::absent", "absent::X == 1", "t27.imports.missing"),
        ("lib::absent", "X == 1", "t27.check.unknown_import"),
        ("link", "link::KEY == 1", "t27.imports.outside"),
        ("loop", "loop::KEY == 1", "t27.imports.missing"),
        ("a", "X == 1", "t27.check.cycle"),
        ("a", "ping() == 1", "t27.limit.depth"),
    ],
)
def test_imports(root, module, claim, code):
    (result,) = t27.loads(
        f"use {module};\nconst OWN = 2;\ninvariant i : {claim};", root=root
    ).check()
    assert (result.error and result.error.key) == code


def test_without_a_root_only_the_constants_are_built_in():
    spec = t27.loads("""use base::types;
use math::constants;
invariant known : abs(constants::PI - 3.14159) < 1e-5 and floor(-0.5) == -1.0;
invariant unknown : types::ONE == 1;""")
    assert verdicts(spec) == {"known": "pass", "unknown": "unsupported"}


def test_every_key_has_a_sentence_and_every_sentence_a_use():
    package = Path(t27.__file__).parent
    files = [*package.rglob("*.py"), package.parent / "cli" / "spec.py"]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    groups = words.catalogue("t27", "en")
    known = {f"{g}.{key}" for g in groups.keys() - {"verdict", "report"} for key in groups[g]}
    assert set(re.findall(r'"t27\.(?!report)(\w+\.\w+)"', source)) == known


def test_a_missing_file_has_no_line_to_point_at(tmp_path):
    with pytest.raises(t27.SpecError, match=r"absent\.t27: There is no such file\.$"):
        t27.load(tmp_path / "absent.t27")


def test_the_manuals_example_passes():
    manual = (Path(__file__).parents[2] / "docs" / "specs.md").read_text(encoding="utf-8")
    assert list(verdicts(t27.loads(manual.split("```")[1])).values()) == ["pass", "pass"]
