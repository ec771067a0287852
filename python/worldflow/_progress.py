"""Shows what the library reports as it works. The native half calls these, from any thread."""

import logging
import sys

logger = logging.getLogger("worldflow")
_shown = ("", 0)


def advance(job: str, done: int, total: int) -> None:
    """Keeps one line on standard error up to date, unless the logger is set to errors only."""
    global _shown
    percent = 100 * done // max(total, 1)
    if _shown != (job, percent) and logger.isEnabledFor(logging.WARNING):
        _shown = (job, percent)
        print(f"\r{job}: {percent}%", end="\n" if done >= total else "", file=sys.stderr, flush=True)


def notice(text: str) -> None:
    logger.warning(text)
