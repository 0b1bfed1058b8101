"""Waits until a process's queues are idle, so that nothing but one launch can change a buffer.

The layer holds other threads back meanwhile. What is awaited may need one of them, or may need
the launching thread itself, so each wait is short and the recorder gives up in the end.
"""

from __future__ import annotations

import time
from collections.abc import Sequence

from softfloat.jobs.record.link import WORD, Link, Out, Unrecordable, low, unpacked

# These are seconds. A user event or a callback may be waiting for the launch to return.
_PATIENCE, _FOR_CALLBACKS, _FOR_USER_EVENTS = 120.0, 5.0, 0.5
_FIRST_TURN, _LONGEST_TURN = 0.005, 1.0


class Busy(Exception):
    """The queues are not idle yet, and the other threads are to have a turn."""


class Queues:
    """Knows which queues of a process may have work."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self.used: set[int] = set()  # those with commands after the last of the markers
        self.user_events: set[int] = set()  # those that have no status yet
        self._markers: list[int] = []
        self._waited = 0.0  # since the queues were last idle

    def close(self, queue: int) -> None:
        """Keeps track of the work of a queue that the program is about to release."""
        if queue in self.used:
            self._mark(queue)
            self._drop_finished_markers()

    def await_idle(self, events: Sequence[int]) -> None:
        """Returns once all commands and those events have finished. It may raise `Busy`."""
        _, callbacks = self._link.unfinished()
        patience = (
            _FOR_USER_EVENTS if self.user_events else _FOR_CALLBACKS if callbacks else _PATIENCE
        )
        turn = min(max(self._waited, _FIRST_TURN), _LONGEST_TURN)
        start, pause = time.monotonic(), 1e-4
        while not self._are_idle(events):
            if time.monotonic() - start > (turn if self._waited < patience else _FIRST_TURN):
                self._waited += time.monotonic() - start
                if self._waited < patience:
                    raise Busy
                raise Unrecordable(self._obstacle())
            time.sleep(pause)
            pause = min(pause * 1.5, _FIRST_TURN)
        self._waited = 0
        if any(self.status(event) for event in events):
            raise Unrecordable("it waits for an event that failed")

    def status(self, event: int) -> int:
        """Returns 0 if the event is complete, more if it is not yet, and less if it failed."""
        return low(self._link.number(event, "EVENT_COMMAND_EXECUTION_STATUS"))

    def _are_idle(self, events: Sequence[int]) -> bool:
        if self._link.unfinished()[
            0
        ]:  # a call is under way, and its command could come after a marker
            return False
        for queue in list(self.used):
            self._mark(queue)
        self._drop_finished_markers()
        is_waiting = self._markers or any(self.status(event) > 0 for event in events)
        return not is_waiting and not any(self._link.unfinished())

    def _mark(self, queue: int) -> None:
        self.used.discard(queue)
        status, event = self._link.call("EnqueueMarkerWithWaitList", queue, 0, 0, Out(WORD))
        if not low(status):  # otherwise it is no queue, and the program's command failed too
            self._markers += unpacked(event)
            self._link.call("Flush", queue)

    def _drop_finished_markers(self) -> None:
        while self._markers and self.status(self._markers[0]) <= 0:
            self._link.call("ReleaseEvent", self._markers.pop(0))

    def _obstacle(self) -> str:
        if self.user_events:
            return "it or an earlier command waits for a user event"
        if self._link.unfinished()[1]:
            return "an earlier command or its callback did not finish in time"
        return f"earlier commands did not finish within {_PATIENCE:.0f} seconds"
