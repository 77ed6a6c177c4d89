"""Plays matches in child processes, so that a crash costs one match and Ctrl-C acts at once."""

import collections
import contextlib
import functools
import multiprocessing.connection
import os
import signal
import sys
import time
from collections.abc import Callable, Iterable, MutableSequence

from olsim import children
from olsim.engine.match import COMPILING
from olsim.engine.plan import Plan, Send, Task
from olsim.engine.records import blank_record
from olsim.errors import InputError
from olsim.storage.batch import MatchResult

# A second worker costs about this much to start, so it joins only work that has outlasted it.
_WORTH_SECONDS = 0.5 if children.FORKS else 3.0
MOST_WORKERS = 60 if sys.platform == "win32" else sys.maxsize  # Windows waits on few pipes at once.
_TICK_SECONDS = 0.05
_QUICK_SECONDS, _QUEUED = 0.01, 64
_SIGNALS = {int(number): number.name for number in signal.Signals}


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(
    plan: Plan, connection: multiprocessing.connection.Connection, last_round: MutableSequence[int]
) -> None:
    """A worker's job: to play each task that it is sent."""
    with plan.one_thread():
        while True:
            tasks = [Task(*connection.recv())]
            while connection.poll():
                tasks.append(Task(*connection.recv()))
            last_round[0] = 0
            for result in plan.play(tasks, connection.send, lambda t: last_round.__setitem__(0, t)):
                last_round[0] = 0
                print(end="", flush=True)
                connection.send(("finished", result.record["match"], result.packed()))


class _Worker(children.Child):
    """A child process with its tasks. It is playing the first."""

    def __init__(self, job: children.Job) -> None:
        super().__init__(job)
        self.tasks: collections.deque[Task] = collections.deque()
        self.began = 0.0

    def give(self, task: Task) -> None:
        if not self.tasks:
            self.began = time.monotonic()
        self.tasks.append(task)
        with contextlib.suppress(ConnectionError):  # Its end is noticed when it is read.
            # As a tuple, so that a full queue fits the 8 kB of a pipe on Windows and macOS.
            self.connection.send(tuple(vars(task).values()))


class Pool:
    """With `at_once`, all the workers start together; else the others join long work.

    Raises CannotSpawn if a worker cannot get a copy of the plan.
    """

    def __init__(self, plan: Plan, send: Send, size: int = 1, *, at_once: bool = True) -> None:
        self._plan, self._send, self._at_once = plan, send, at_once
        self._size = min(size, MOST_WORKERS)
        self._job = children.Job(functools.partial(_serve, plan))
        self._workers: list[_Worker] = []
        self._waiting: collections.deque[Task] = collections.deque()

    def play(self, tasks: Iterable[Task], meanwhile: Callable[[], None] = lambda: None) -> None:
        """`meanwhile` is work for this process while the first worker starts."""
        self._waiting.extend(tasks)
        began, first = time.monotonic(), True
        try:
            while self._waiting or any(worker.tasks for worker in self._workers):
                eager = self._at_once or time.monotonic() > began + _WORTH_SECONDS
                self._hand_out(self._size if eager else 1)
                if first:
                    meanwhile()
                    first = False
                self._listen()
                self._send(("tick", 0, {}))
        finally:
            while self._workers:
                self._workers.pop().end()

    def _hand_out(self, size: int) -> None:
        for worker in self._workers:
            if self._waiting and not worker.tasks:
                worker.give(self._waiting.popleft())
        while self._waiting and len(self._workers) < size:
            try:
                self._workers.append(_Worker(self._job))
            except OSError as error:
                raise InputError(
                    f"Cannot start worker {len(self._workers) + 1}: {error.strerror}. "
                    "Go on with --resume and fewer --workers."
                ) from None
            self._workers[-1].give(self._waiting.popleft())

    def _listen(self) -> None:
        connections = [worker.connection for worker in self._workers]
        # Waking this process costs a worker much of a quick match, so busy ones are polled.
        queued = all(len(worker.tasks) > _QUEUED // 2 for worker in self._workers)
        ready = multiprocessing.connection.wait(connections, 0 if queued else _TICK_SECONDS)
        if queued and not ready:
            time.sleep(_QUICK_SECONDS / 2)
        for worker in [w for w in self._workers if not ready or w.connection in ready]:
            try:
                message = worker.receive(bool(ready))
            except EOFError:
                self._workers.remove(worker)
                self._retry_after_crash(worker.tasks, worker.end(), worker.shared[0])
                continue
            if message is None:
                continue
            if message[0] == "finished":
                self._queue_repeats(worker)
            elif message[0] == "checkpoint":
                worker.tasks[0].checkpoint = message[2]
                del worker.tasks[0].crash_rounds[1:]
            self._send(message)

    def _queue_repeats(self, worker: _Worker) -> None:
        """After a quick match, its next repeats are queued, so that the worker never waits."""
        spec, now = self._plan.place_of(worker.tasks.popleft().number)[0], time.monotonic()
        quick, worker.began = now < worker.began + _QUICK_SECONDS, now
        while self._waiting and len(worker.tasks) < (_QUEUED if quick else 1):
            task = self._waiting[0]
            if worker.tasks and (task.checkpoint or self._plan.place_of(task.number)[0] != spec):
                return
            worker.give(self._waiting.popleft())

    def _retry_after_crash(
        self, tasks: collections.deque[Task], status: int, last_round: int
    ) -> None:
        """A lost worker's match is played again. One that kills its worker each time has failed."""
        if not tasks:
            return
        task = tasks.popleft()
        self._waiting.extendleft(reversed(tasks))
        task.crash_rounds.append(last_round)
        if task.crash_rounds[-2:] == [COMPILING] * 2:
            task.compiled = False
            text = "The compiler crashed on a match, so that match runs uncompiled."
            self._send(("notice", task.number, {"text": text}))
        elif len(task.crash_rounds) > 2:
            self._send(("finished", task.number, self._failure(task, status, last_round).packed()))
            return
        self._waiting.appendleft(task)

    def _failure(self, task: Task, status: int, last_round: int) -> MatchResult:
        label = self._plan.label(task.number)
        how = (
            f"by signal {_SIGNALS.get(-status, -status)}" if status < 0 else f"with status {status}"
        )
        when = f"in or after round {last_round}" if last_round > 0 else "before round 1"
        error = (
            f"The match of '{label.learner}' against '{label.adversary}' failed {when}: its "
            f"process ended {how}. A plugin may have ended it, or memory ran out."
        )
        record = blank_record(label, self._plan.place_of(task.number)[0])
        return MatchResult(record | {"error": error, "rounds": max(last_round - 1, 0)})
