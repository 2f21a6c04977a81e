"""The error for a user's mistake."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
"""Why a write fails on a full or read-only disk."""


class InputError(Exception):
    """A mistake that the user can mend. The message names the cause and the mend."""


class CrashError(RuntimeError):
    """SUMO or a worker process stopped. Finished stages are kept, so the same command resumes."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold(), by_folded, n=1)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
