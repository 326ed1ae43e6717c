"""Running a script as `python` would, while it is watched."""

import atexit
import builtins
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from slopewise.errors import InputError
from slopewise.watch.result import Watch

DEFAULT_GC_THRESHOLD = 700


def run(script: str, arguments: Sequence[str], watch: Watch) -> int:
    """Return the status with which `python` would have ended."""
    try:
        source = Path(script).read_bytes()
    except OSError as error:
        raise InputError("api.cannot_read", path=script, reason=error.strerror) from None
    if find_spec("torch") is None:
        raise InputError("api.needs_extra", module="torch", extra="torch")
    main = _as_main(script, arguments)
    trigger = _AfterImport("torch", watch.__enter__)
    error_type: type[BaseException] | None = None
    try:
        exec(compile(source, str(main.__file__), "exec", dont_inherit=True), vars(main))
        status = 0
    except SystemExit as ended:
        status = _status_of(ended.code)
        error_type = SystemExit if status else None
    except BaseException as error:
        error_type = type(error)
        traceback = error.__traceback__ and error.__traceback__.tb_next  # Without this frame.
        sys.excepthook(error_type, error.with_traceback(traceback), traceback)
        status = 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1
    trigger.cancel()
    if os.getpid() != trigger.process:  # The script has forked, and this is its child.
        sys.exit(status)
    watch.__exit__(error_type)
    return status


def _as_main(script: str, arguments: Sequence[str]) -> ModuleType:
    """It stays `__main__` to the end, for the script's pickles, workers and exit handlers."""
    path = Path(script).absolute()
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", str(path))
    vars(main).update(__file__=str(path), __builtins__=builtins, __loader__=loader, __cached__=None)
    sys.argv = [script, *arguments]
    if not sys.flags.safe_path:
        sys.path[0] = str(path.resolve().parent)
    # The command had put collections off. The last one flushes files that a script leaves open.
    gc.set_threshold(DEFAULT_GC_THRESHOLD)
    atexit.unregister(gc.freeze)
    return main


def _status_of(code: object) -> int:
    if code is None or isinstance(code, int):
        return code or 0
    print(code, file=sys.stderr)
    return 1


class _AfterImport(MetaPathFinder):
    """Wait for the script's own import, which may come after it sets `OMP_NUM_THREADS`."""

    def __init__(self, name: str, action: Callable[[], object]) -> None:
        self.name, self.action, self.process = name, action, os.getpid()
        if name in sys.modules:
            action()
        else:
            sys.meta_path.insert(0, self)

    def cancel(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name != self.name:
            return None
        # The finder stays until the import, since a script may only be asking if there is one.
        specs = (each.find_spec(name, None) for each in sys.meta_path if each is not self)
        spec: Any = next(filter(None, specs))
        load = spec.loader.exec_module

        def load_and_act(module: ModuleType) -> None:
            self.cancel()
            del spec.loader.exec_module
            load(module)
            self.action()

        spec.loader.exec_module = load_and_act
        return spec  # type: ignore[no-any-return]
