"""The compiled driver: fused Numba loops around the formulas that the NumPy driver also uses.

Importing anything here loads Numba, so ask `drivers.worth_compiling` first.
"""

from slopewise.engine.compiled import series

__all__ = ["series"]  # Importing it teaches Numba the elementary functions.
