import math
import pickle
import random

import numpy as np
import pytest

from slopewise.errors import InputError
from slopewise.formula import FUNCTIONS, parse, parse_equation
from slopewise.words import languages


def refusal(function, *arguments, **options):
    with pytest.raises(InputError) as caught:
        function(*arguments, **options)
    assert all(caught.value.explain(lang).encode() for lang in languages())
    return caught.value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2*x^2", 19),
        ("-x^2", -9),
        ("2^x**2", 512),
        ("2^-1 + +x", 3.5),
        ("12/x/2 - 1 - 1", 0),
        ("007 + .5 + 1e1 + 2.", 19.5),
        ("cos(pi) * log10(1000)", -3),
        ("2 × （x − 1）\n÷ 4", 1),
        ("lambda * `price ($)` + µ + `a``b`", 25),
    ],
)
def test_values(text, value):
    values = {"x": 3, "lambda": 2, "price ($)": 10, "µ": 1, "a`b": 4}
    assert parse(text)(values) == pytest.approx(value)


def test_names_come_in_order_of_first_appearance():
    equation = parse_equation("log(y) ~ a*exp(-k*t) + c*a", ["t", "y"])
    assert (equation.parameters, equation.inputs) == (("a", "k", "c"), ("t",))
    assert (equation.target.text, equation.target.is_name) == ("log(y)", False)
    assert pickle.loads(pickle.dumps(equation)) == equation


@pytest.mark.parametrize("column", ["pi", "exp", "Sepal.Length", "a*b", "price ($)", "2020", "m²"])
def test_a_column_is_that_column_whatever_it_looks_like(column):
    expression = parse(column, [column])
    assert (expression.names, expression.is_name) == ((column,), True)


def test_sum_and_mean_are_given_on_request():
    assert refusal(parse, "mean(x)").key == "formula.function"
    loss = parse("mean((w*x + b - y)^2) + sum(x + b)", reductions=True)
    values = {"x": [0, 1], "y": [1, 3], "w": 0, "b": 0}
    assert loss.value_and_derivatives(values, ["w", "b"]) == (6, [-3, -2])


def test_a_value_that_cannot_move_has_no_slope():
    hill = parse("1/(1 + (k/x)^n) + sqrt(k*x) + 1/(1 + exp(900*k)) + k")
    assert hill.value_and_derivatives({"x": 0, "k": 2, "n": 0.5}, ["k", "n"]) == (2, [1, 0])


def random_text(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "x", "x", "2", "0.5", "1"])
    u, v = random_text(rng, depth - 1), random_text(rng, rng.randrange(depth))
    if rng.random() < 0.4:
        return f"{rng.choice([*FUNCTIONS, '-'])}({u})"
    return f"({u} {rng.choice(['+', '-', '*', '/', '**'])} {v})"


def test_derivatives_agree_with_pytorch():
    torch = pytest.importorskip("torch")
    rng, compared = random.Random(0), 0
    for _ in range(400):
        text = f"a*b + {random_text(rng, 4)}"
        values = {name: rng.uniform(0.2, 2) for name in "abx"}
        try:
            value, slopes = parse(text).value_and_derivatives(values, ["a", "b"])
        except InputError:  # Such as log(1 - 1).
            continue
        scope = {n: torch.tensor(v, dtype=float, requires_grad=True) for n, v in values.items()}
        for name in FUNCTIONS:
            scope[name] = lambda u, name=name: getattr(torch.as_tensor(u, dtype=float), name)()
        expected = eval(text, scope)
        gradient = [each.item() for each in torch.autograd.grad(expected, [scope["a"], scope["b"]])]
        if all(map(math.isfinite, [expected.item(), *gradient])):
            assert [value, *slopes] == pytest.approx([expected.item(), *gradient], 1e-8), text
            compared += 1
    assert compared > 250


@pytest.mark.parametrize(
    ("text", "key", "marked"),
    [
        ("y = a*exp(-k*t", "unclosed", "y = a*exp▶(-k*t"),
        ("y = a*t)", "unopened", "y = a*t▶)"),
        ("y = a* + ", "no_operand", "y = a* + ▶"),
        ("y = a*/t", "no_operand", "y = a*▶/t"),
        ("= a*t", "no_operand", "▶= a*t"),
        ("y = 2t + a", "no_operator", "y = 2▶t + a"),
        ("y = (a)(t)", "no_operator", "y = (a)▶(t)"),
        ("y = a*t if a else 1", "no_operator", "y = a*t ▶if a else 1"),
        ("y = a(t + 1)", "function", "y = ▶a(t + 1)"),
        ("y = np.exp(a*t)", "function", "y = ▶np.exp(a*t)"),
        ("y = a*exp", "no_argument", "y = a*▶exp"),
        ("y = a*t.real", "name", "y = a*▶t.real"),
        ("y = a*t²", "name", "y = a*▶t²"),
        ("y = a*t[0]", "character", "y = a*t▶[0]"),
        ("y == a*t", "character", "y =▶= a*t"),
        ("y = __import__('os')", "character", "y = __import__(▶'os')"),
        ("y = a*t^0,5", "comma", "y = a*t^0▶,5"),
        ("y = a*t + 9**9**9", "not_finite", "y = a*t + ▶9**9**9"),
        ("y = a*t + 1e999", "not_finite", "y = a*t + ▶1e999"),
    ],
)
def test_a_syntax_error_points_at_its_place(text, key, marked):
    error = refusal(parse_equation, text, ["t", "y"])
    assert (error.key, error.values["marked"]) == (f"formula.{key}", marked)
    assert error.values["place"] == marked.index("▶") + 1


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("y = " + "(" * 10_000 + "a" + ")" * 10_000, "too_long"),
        ("y = " + "(" * 40 + "a" + ")" * 40, "too_deep"),
        ("y = " + "-" * 3000 + "a", "too_long"),
        ("y = Time*" + "*".join(f"p{i}" for i in range(51)), "too_many_parameters"),
        ("a*Time", "no_target"),
        ("z = a*Time", "target_unknown"),
        ("2 = a*Time", "target_unknown"),
        ("y = 2*Time", "no_parameter"),
        ("y = a*x + b", "no_input"),
        ("y = a*e^(-k*Time)", "power_of_e"),
        *((f"y = a*{name}", "close_name") for name in ("Tme", "time", "Tiem", "Times", "Тime")),
        ("y = a*Time + b*Tme^2", "close_name"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, key):
    assert refusal(parse_equation, text, ["Time", "y"]).key == f"formula.{key}"


def test_usual_parameters_are_not_queried():
    columns = ["t", "time", "x1", "x2", "y"]
    equation = parse_equation("y = sin(t/T) + (time - time0)*x0 + e*x1", columns)
    assert equation.parameters == ("T", "time0", "x0", "e")
    assert parse_equation("y = Tme*t", columns, ["Tme"]).parameters == ("Tme",)


@pytest.mark.parametrize(
    "text", ["-" * 499 + "x", "^".join("x" * 250), "*".join("x" * 250)], ids=len
)
def test_the_longest_formulas_are_read_and_differentiated(text):
    value, (slope,) = parse(text).value_and_derivatives({"x": 1}, ["x"])
    assert abs(value) == 1
    assert abs(slope) in (1, 250)


def test_an_undefined_cell_is_named_by_its_line():
    expression, values = parse("a*log(x) + 1/z"), {"x": [1, np.nan, 2, -3], "z": [1, 1, 0, 1]}
    assert "line 4, where it needs 1 / 0," in str(
        refusal(expression.check, values, lambda r: r + 2)
    )
    error = refusal(expression.check, values, finite=False)
    assert "row 3 (counting from 0), where it needs log(-3)," in str(error)
    assert refusal(expression, values).key == "formula.unknown_name"


def test_any_text_gives_a_value_or_a_message():
    rng, read = random.Random(1), 0
    usual = ["x", "a", "2", "9e9", "0", "+", "-", "*", "/", "^", "(", ")", "exp(", "sum(", " "]
    odd = [*"`'\".,;:=~[]{}@#\\\n\0\ud800²٣π", "**", "lambda", "__class__", "1j", "0x1", "not "]
    for _ in range(6000):
        pieces = [rng.choice(odd if rng.random() < 0.1 else usual) for _ in range(rng.randrange(9))]
        try:
            expression = parse("".join(pieces), reductions=True)
        except InputError as error:
            assert error.explain(rng.choice(languages())).encode()  # noqa: PT017
            continue
        values = dict.fromkeys(expression.names, np.array([-1.0, 0, 2]))
        value, slopes = expression.value_and_derivatives(values, expression.names)
        assert all(each.dtype == float and each.shape == value.shape for each in slopes)
        read += 1
    assert read > 300
