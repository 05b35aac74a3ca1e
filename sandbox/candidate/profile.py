"""Where a candidate's CPU time goes. It samples the stack, so components are called as they are."""

import signal
import time
from collections.abc import Iterable
from types import FrameType

_INTERVAL = 0.004


class Profile:
    def __init__(self, components: Iterable[str]) -> None:
        self.seconds = dict.fromkeys(components, 0.0)
        self._owners = {f"{name}.py": name for name in self.seconds}
        self._last = time.process_time()
        signal.signal(signal.SIGVTALRM, self._sample)
        signal.siginterrupt(signal.SIGVTALRM, False)
        signal.setitimer(signal.ITIMER_VIRTUAL, _INTERVAL, _INTERVAL)

    def _sample(self, number: int, frame: FrameType | None) -> None:
        """A long call into C puts this off until its end, so the clock says how long it took."""
        before, self._last = self._last, time.process_time()
        while frame and frame.f_code.co_filename not in self._owners:
            frame = frame.f_back
        if frame:
            self.seconds[self._owners[frame.f_code.co_filename]] += self._last - before
