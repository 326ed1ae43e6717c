"""Run each benchmark, or those named, in a process of its own."""

import subprocess
import sys
from pathlib import Path

ALL = [
    "first_calls",
    "losses",
    "fits",
    "trust",
    "models",
    "tools",
    "watching",
    "command",
    "tables",
    "crowded",
    "specs",
    "lab",
    "workbench",
    "static_site",
]

for name in sys.argv[1:] or ALL:
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
