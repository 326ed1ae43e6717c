"""Text to a differentiable function of NumPy arrays. No text is ever run as Python.

>>> value, (slope,) = parse("a*x^2").value_and_derivatives({"a": 3, "x": 2}, ["x"])
>>> float(value), float(slope)
(12.0, 12.0)
"""

from slopewise.formula.equation import Equation, parse_equation
from slopewise.formula.expression import Expression, parse
from slopewise.formula.rules import FUNCTIONS

__all__ = ["FUNCTIONS", "Equation", "Expression", "parse", "parse_equation"]
