"""Naming the mistakes in a PyTorch training loop, while it runs unchanged.

`hooks` attaches to PyTorch and tells the `monitor` what happens. The monitor keeps a record of
each `loop`, whose `examiner` puts it to the `checks`. PyTorch is loaded when watching begins.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slopewise.watch.result import Watch


def watch(lang: str = "en") -> "Watch":
    """Watch the PyTorch training inside a `with` block, and say what is wrong with it."""
    from slopewise.watch.result import Watch  # Late, since `import slopewise` loads this module.

    return Watch(lang)
