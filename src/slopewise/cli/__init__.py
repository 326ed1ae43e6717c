"""The `slopewise` command: arguments in, output and exit status out."""

import atexit
import gc
import os
import sys


def main() -> None:
    """Set up the process, which has to come before the imports, and run the command."""
    # What is imported lives to the end, so collecting it would only delay the work and the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if "watch" not in sys.argv[1:4]:  # A user's script keeps its threads.
        # The engine holds BLAS to one thread, and the others would spin for 0.1 s as they start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from slopewise.cli.app import run

    run()
