"""Telling a caller how far a training is."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]  # the stage, and the fits done of how many


class Steps:
    def __init__(self, progress: Progress, total: int) -> None:
        self.progress, self.total, self.done, self.stage = progress, total, 0, ""

    def begin(self, stage: str) -> Callable[[], None]:
        """Return what to call after each of the stage's fits."""
        self.stage = stage
        self.progress(stage, self.done, self.total)
        return self._tick

    def _tick(self) -> None:
        self.done += 1
        self.progress(self.stage, self.done, self.total)
