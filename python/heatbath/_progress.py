"""The progress display on standard error."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Callback: TypeAlias = Callable[[str, int, int | None, float | None], object]
Progress: TypeAlias = bool | Callback | None

# A shorter run shows no progress.
_DELAY_SECONDS = 0.5


class ProgressLines:
    """Draws the lines that the engine formats: one below the other on a terminal, and otherwise joined."""

    def __init__(self) -> None:
        self.start_time = time.monotonic()
        self.is_terminal = _is_terminal()
        self.clear_sequence = ""

    def _show_lines(self, lines: list[str]) -> None:
        if time.monotonic() - self.start_time < _DELAY_SECONDS:
            return
        if self.is_terminal:
            # A line that wraps would not be cleared.
            width = shutil.get_terminal_size().columns - 1
            text = self.clear_sequence + "\n".join(line[:width] for line in lines)
            self.clear_sequence = "\r" + "\x1b[A" * (len(lines) - 1) + "\x1b[J"
        else:
            text = "\r" + " | ".join(lines).ljust(len(self.clear_sequence) - 2)
            self.clear_sequence = "\r".ljust(len(text)) + "\r"
        print(text, end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.clear_sequence:
            print(self.clear_sequence, end="", file=sys.stderr, flush=True)


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def show_progress(progress: Progress) -> Iterator[Callback | ProgressLines | None]:
    """Yields the engine's progress callback. By default, progress is shown on a terminal and in a notebook."""
    if progress is None:
        progress = "ipykernel" in sys.modules or _is_terminal()
    if callable(progress) or not progress:
        yield progress or None
        return
    lines = ProgressLines()
    try:
        yield lines
    finally:
        lines.clear()
