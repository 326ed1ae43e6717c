import sys
from types import ModuleType

from hypothesis import given
from hypothesis import strategies as st


def examples():
    drawn = []

    @given(st.lists(st.floats(0, 10), min_size=10))
    def collect(numbers):
        drawn.append(numbers)

    collect()
    return drawn


def test_the_examples_drawn_do_not_depend_on_what_has_been_imported(tmp_path_factory, monkeypatch):
    before, module = examples(), ModuleType("literals")
    path = tmp_path_factory.mktemp("source") / "literals.py"
    path.write_text(f"NUMBERS = {[n / 7 for n in range(70)]}")
    module.__file__ = str(path)
    monkeypatch.setitem(sys.modules, "literals", module)
    assert examples() == before
