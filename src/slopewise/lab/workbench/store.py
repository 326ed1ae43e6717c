"""The tables that pages have sent. Each is known only by a key that cannot be guessed."""

import secrets
import threading
from collections import OrderedDict

from slopewise.lab.workbench.bench import Bench
from slopewise.lab.workbench.limits import LIMITS


class Store:
    """When it is full, the table that has gone unused for longest is forgotten."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: OrderedDict[str, tuple[Bench, int]] = OrderedDict()
        self._lasting: dict[str, Bench] = {}

    def keep(self, bench: Bench, *, lasting: bool = False) -> str:
        """Return the table's key. A lasting table is never forgotten."""
        key, memory = secrets.token_urlsafe(24), bench.memory
        with self._lock:
            if lasting:
                self._lasting[key] = bench
                return key
            while self._recent and not self._has_room(memory):
                self._recent.popitem(last=False)
            self._recent[key] = bench, memory
        return key

    def find(self, key: str) -> Bench | None:
        with self._lock:
            if key not in self._recent:
                return self._lasting.get(key)
            self._recent.move_to_end(key)
            return self._recent[key][0]

    def _has_room(self, memory: int) -> bool:
        used = sum(size for _, size in self._recent.values())
        return bool(len(self._recent) < LIMITS["tables"] and used + memory <= LIMITS["memory"])


STORE = Store()
