"""Child processes, in which a plugin may crash without ending the command.

They are forked on Linux, which is fast. They are spawned on Windows, which cannot fork, and on
macOS, whose system libraries do not survive it. This file imports little, so that they start soon.
"""

import contextlib
import ctypes
import functools
import gc
import io
import mmap
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from types import ModuleType

from olsim.errors import InputError

FORKS = sys.platform == "linux" and hasattr(os, "fork")
_PR_SET_PDEATHSIG = 1
_SPAWNING = threading.Lock()
Work = Callable[[Connection, MutableSequence[int]], None]


class CannotSpawn(Exception):
    """The work cannot be sent to a new process, or that process cannot load it."""


class Job:
    """What each child calls, with its end of a pipe and a number that it shares with its parent.

    A spawned child gets a pickled copy. Raises CannotSpawn if none can be made.
    """

    def __init__(self, work: Work) -> None:
        self.load = lambda: work
        if not FORKS:
            from olsim.registry import pickling

            try:
                self.load = functools.partial(_unpickled, pickling.dumps(work))
            except Exception as error:
                raise CannotSpawn(f"{type(error).__name__}: {error}") from None


def _unpickled(content: bytes) -> Work:
    from olsim.registry import pickling

    return pickling.loads(content)


class _Settings:
    """What the command has set in this process, which only a forked child would inherit."""

    def __init__(self) -> None:
        self._prints_to_stderr, self._gc_threshold = sys.stdout is sys.stderr, gc.get_threshold()

    def apply(self) -> None:
        gc.set_threshold(*self._gc_threshold)
        if self._prints_to_stderr:
            sys.stdout = sys.stderr
        elif isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")


class Child:
    """A process that does a job. It ignores Ctrl-C, and never outlives this one."""

    def __init__(self, job: Job) -> None:
        get = multiprocessing.get_context
        context = get("fork") if FORKS else get("spawn")
        self.shared = memoryview(mmap.mmap(-1, 8)).cast("q") if FORKS else context.RawArray("q", 1)
        self.connection, far_end = context.Pipe()
        # A daemon, such as a Dask worker, is allowed no children lest it leave orphans.
        multiprocessing.current_process().daemon = False
        self.loaded = False
        self._process = context.Process(
            target=_serve, args=(job.load, far_end, self.shared, None if FORKS else _Settings())
        )
        with far_end, contextlib.nullcontext() if FORKS else _spawning(), _deferring_ctrl_c():
            self._process.start()

    def receive(self, waiting: bool) -> tuple | None:
        """Its next message if one is `waiting`, or else None. Raises EOFError once it has ended."""
        try:
            # A process that it started may still hold its end of the pipe.
            if not waiting:
                if self._process.is_alive() or self.connection.poll():
                    return None
                raise EOFError
            message = self.connection.recv()
        except (EOFError, OSError):
            if self.loaded or FORKS:
                raise EOFError from None
            message = "a new process ends as it starts"
        if not self.loaded and message is not None:
            raise CannotSpawn(message)
        self.loaded = True
        return message

    def end(self) -> int:
        """Returns its exit status."""
        self._process.kill()
        self._process.join()
        self.connection.close()
        return self._process.exitcode or 0


@contextlib.contextmanager
def _spawning() -> Iterator[None]:
    """Hides the user's script, which multiprocessing would run again in the child."""
    if sys.platform != "win32":  # Starting it would let Ctrl-C through to the child.
        resource_tracker.ensure_running()
    with _SPAWNING:
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = script


@contextlib.contextmanager
def _deferring_ctrl_c() -> Iterator[None]:
    """A child inherits the mask, and so is not interrupted before it can ignore Ctrl-C."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _serve(
    load: Callable[[], Work],
    connection: Connection,
    shared: MutableSequence[int],
    settings: _Settings | None,
) -> None:
    """A child's first message is None, or why it cannot load its job."""
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        _end_with_parent()
        if settings:
            settings.apply()
        try:
            work = load()
        except Exception as error:
            connection.send(f"{type(error).__name__}: {error}")
        else:
            connection.send(None)
            work(connection, shared)
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _end_with_parent() -> None:
    """An orphan would burn a core, and hold the run folder's lock."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def watch() -> None:
        parent.join()
        os._exit(1)

    if FORKS:  # The thread cannot act while a plugin's C code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=watch, daemon=True).start()


def first_refused(checks: Sequence[Callable[[], None]]) -> int | None:
    """The index of the first check to raise InputError. One that ends its process is skipped."""
    begun = 0
    while begun < len(checks):
        child = Child(Job(functools.partial(_check_each, checks[begun:])))
        try:
            while child.receive(bool(wait([child.connection], 0.05))) is None:
                pass
            return begun + child.shared[0] - 1
        except EOFError:
            begun += max(child.shared[0], 1)
        finally:
            child.end()
    return None


def _check_each(
    checks: Sequence[Callable[[], None]], connection: Connection, begun: MutableSequence[int]
) -> None:
    try:
        for check in checks:
            begun[0] += 1
            check()
    except InputError:
        connection.send(("refused",))
