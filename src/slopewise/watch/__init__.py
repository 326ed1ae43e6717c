"""Naming the mistakes in a PyTorch training loop, while it runs unchanged.

`hooks` attaches to PyTorch and tells the `monitor` what happens. The monitor keeps a record of
each `loop`, and hands it to the `checks`. Nothing here imports PyTorch until watching begins.
"""

from slopewise.watch.result import Watch


def watch(lang: str = "en") -> Watch:
    """Watch the PyTorch training inside a `with` block, and say what is wrong with it."""
    return Watch(lang)
