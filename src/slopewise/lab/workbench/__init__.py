"""What the workbench's scene is made of. It is plain Python, so every carrier can use it.

To open the workbench on something, mount it with the state that one of these returns.
"""

from slopewise.lab.workbench.opening import open_file, open_run

__all__ = ["open_file", "open_run"]
