"""Commands for cmd and PowerShell, which do not read a POSIX shell's quotes as it does."""

import re
import shlex
import sys

BARE = re.compile(r"(--?)?\w[\w.-]*", re.ASCII)
#: What one of them, a batch file or a POSIX shell would act on in spite of double quotes.
ACTIVE = re.compile(r'["“”„$`%!&|<>^*?~]|\\(\\|$)|^$')


def for_this_system(command: str) -> str | None:
    """A POSIX command as this machine's own shells need it, or None."""
    return requoted(command) if sys.platform == "win32" else command


def requoted(command: str) -> str | None:
    """The same command in double quotes; None if some word cannot be kept as mere text.

    >>> print(requoted("slopewise fit 'my table.csv' --decimal ,"))
    slopewise fit "my table.csv" --decimal ","
    """
    words = shlex.split(command)
    if any(ACTIVE.search(word) or not word.isprintable() for word in words):
        return None
    return " ".join(word if BARE.fullmatch(word) else f'"{word}"' for word in words)
