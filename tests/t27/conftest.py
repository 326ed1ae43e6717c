import pytest

from slopewise import t27


@pytest.fixture
def outcome():
    """Run one braced test after some declarations, and give its verdict and error code."""

    def run(body, declarations=""):
        (result,) = t27.loads(f"{declarations}\ntest it {{\n{body}\n}}").check()
        for lang in ("en", "zh", "ru"):
            assert result.error is None or result.error.explain(lang)
        return result.verdict, result.error and result.error.key.removeprefix("t27.")

    return run


@pytest.fixture
def source_spec(shared):
    return (shared / "source-lessons" / "mse_loss.t27").read_text(encoding="utf-8")
