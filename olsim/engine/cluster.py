"""Plays matches on a dask.distributed cluster, whose workers need share no files with us."""

import collections
import contextlib
import importlib
import shutil
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from olsim.children import CannotSpawn
from olsim.engine.installed import Installed
from olsim.engine.plan import Message, Plan, Send, Task
from olsim.engine.processes import Pool
from olsim.errors import InputError
from olsim.scenario import Document, MatchSpec, Scenario

try:
    import distributed
except ImportError:
    raise InputError(
        'A cluster needs Dask. Install the extra with: pip install "olsim[cluster]"'
    ) from None

_TASK_SECONDS, _POLL_SECONDS, _PATIENCE_SECONDS = 2.0, 0.05, 20.0
_MOST_LOSSES = 3
_BUILDING = threading.Lock()


class _Job(distributed.WorkerPlugin):
    """The scenario and its files, which Dask gives once to each worker, present or future."""

    def __init__(self, scenario: Scenario, plan: Plan) -> None:
        document = scenario.document
        self.name = f"olsim-{uuid.uuid4().hex}"
        self.data, self.options = document.data, plan.options
        # A path goes as its parts, since a worker on another system could not unpickle it.
        self.resolved = {given: path.parts[1:] for given, path in document.resolved.items()}
        paths = {*document.resolved.values(), *scenario.catalogue.files}
        self.files = {path.parts[1:]: path.read_bytes() for path in paths if path.is_file()}
        self.installed = Installed.for_run(plan.specs)
        self._plan: Plan | None = None

    def setup(self, worker: distributed.Worker) -> None:
        self.root = Path(worker.local_directory, self.name)
        for path, content in self.files.items():
            self._here(path).parent.mkdir(parents=True, exist_ok=True)
            self._here(path).write_bytes(content)
        self.files = {}

    def teardown(self, worker: distributed.Worker) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def _here(self, parts: tuple[str, ...]) -> Path:
        return self.root.joinpath(*parts)

    def plan(self) -> Plan:
        with _BUILDING:
            if self._plan is None:
                self._check_installed([])  # Another olsim may not even read the scenario.
                if self.options.compiled:  # Once, rather than in each forked process.
                    importlib.import_module("olsim.compiler.runtime.cache")
                document = Document(self.data)
                document.resolved = {
                    given: self._here(path) for given, path in self.resolved.items()
                }
                specs = Scenario(document, apart=True).specs
                self._check_installed(specs)
                self._plan = Plan(specs, self.options)
            return self._plan

    def _check_installed(self, specs: list[MatchSpec]) -> None:
        if difference := next(Installed.for_run(specs).differences(self.installed), None):
            raise InputError(
                f"{difference} Install the same versions on every machine, restart the workers, "
                "and go on with --resume."
            )


def _remover(name: str) -> Callable[[distributed.Scheduler], None]:
    """Of a run's checkpoints and queue. `Queue.close` would wait on a lost worker for ever."""

    def remove(dask_scheduler: distributed.Scheduler) -> None:  # Nested, so it is sent by value.
        queues = dask_scheduler.extensions["queues"]
        queues.queues.pop(name, None)
        queues.client_refcount.pop(name, None)
        dask_scheduler.task_metadata.pop(name, None)

    return remove


def _play_there(name: str, numbers: list[int]) -> tuple[list[Message], float]:
    """On a worker. Checkpoints and events go through the scheduler, as they must outlive it."""
    worker, client = distributed.get_worker(), distributed.get_client()
    job, task = worker.plugins[name], worker.state.tasks[worker.get_current_task()]
    try:
        plan = job.plan()
    except InputError as error:
        message = f"The worker at {worker.address} cannot play this scenario. {error}"
        raise InputError(message) from None
    queue = distributed.Queue(name, client)
    queue.close()  # If the run has already ended, this drops the queue that was just made.
    finished: list[Message] = []
    events: list[Message] = []
    began = told = time.monotonic()

    def send(message: Message) -> None:
        nonlocal told
        if message[0] != "tick":
            (finished if message[0] == "finished" else events).append(message)
        if message[0] == "checkpoint":
            client.set_metadata([name, str(message[1])], message[2])
        if time.monotonic() > told + 0.25:
            if name not in worker.plugins or task.state == "cancelled":
                raise InterruptedError  # The run has been stopped, or its command killed.
            queue.put([*events, *finished])
            events.clear()
            finished.clear()
            told = time.monotonic()

    saved = client.get_metadata(name, default=None) or {}
    try:
        Pool(plan, send).play(Task(number, saved.get(str(number))) for number in numbers)
    except CannotSpawn as error:
        message = f"The worker at {worker.address} cannot copy the plugins to a process ({error})."
        raise InputError(message) from None
    return [*events, *finished], time.monotonic() - began


@contextlib.contextmanager
def connected(scheduler: object) -> Iterator[distributed.Client]:
    """`scheduler` is an address, a cluster, or a client, which stays open afterwards."""
    if isinstance(scheduler, distributed.Client):
        if scheduler.status != "running":
            raise InputError(f"The Dask client is {scheduler.status}. Give one that is running.")
        yield scheduler
        return
    if not isinstance(scheduler, str | distributed.deploy.Cluster):
        raise InputError(
            f"'scheduler' should be an address or a distributed.Client, but it is {scheduler!r}."
        )
    try:
        if isinstance(scheduler, str):  # A client that fails on a malformed one is slow to close.
            distributed.comm.resolve_address(scheduler)
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at '{scheduler}': {error}") from None
    with client:
        yield client


class Cluster:
    """Hands out matches in chunks, and passes on what the workers say of them."""

    def __init__(
        self, scenario: Scenario, plan: Plan, send: Send, client: distributed.Client
    ) -> None:
        self._plan, self._send, self._client = plan, send, client
        self._job = _Job(scenario, plan)
        self._left: set[int] = set()
        self._seconds: dict[int, float] = {}
        self._losses: collections.Counter[int] = collections.Counter()
        self._running: dict[distributed.Future, list[int]] = {}
        self._woken = threading.Event()

    def play(self, tasks: Iterable[Task]) -> None:
        tasks, name = list(tasks), self._job.name
        self._left = {task.number for task in tasks}
        self._waiting = collections.deque(sorted(self._left))
        client = self._client
        try:
            client.set_metadata(name, {str(t.number): t.checkpoint for t in tasks if t.checkpoint})
            client.register_plugin(self._job)
            self._play(client, distributed.Queue(name, client))
        except (OSError, ImportError, distributed.client.FutureCancelledError) as error:
            raise InputError(
                f"The cluster failed ({type(error).__name__}: {error}). Go on with --resume, "
                "on a cluster or without one."
            ) from None
        finally:
            with contextlib.suppress(Exception):
                client.cancel(list(self._running))
                client.unregister_worker_plugin(name)
                client.run_on_scheduler(_remover(name))

    def _play(self, client: distributed.Client, queue: distributed.Queue) -> None:
        had_workers = time.monotonic()
        while self._left or self._running:
            slots = sum(client.nthreads().values())
            if slots:
                had_workers = time.monotonic()
            elif time.monotonic() > had_workers + _PATIENCE_SECONDS:
                self._send(("notice", 0, {"text": "The cluster has no workers. Waiting for one."}))
            while self._waiting and len(self._running) < 2 * slots:
                numbers = self._chunk(slots)
                future = client.submit(_play_there, self._job.name, numbers, pure=False)
                self._running[future] = numbers
                future.add_done_callback(lambda _: self._woken.set())
            self._woken.wait(_POLL_SECONDS)
            self._woken.clear()
            done = [future for future in self._running if future.done()]
            for messages in queue.get(batch=True):
                self._pass_on(messages)
            for future in done:
                self._collect(future, self._running.pop(future))
            self._send(("tick", 0, {}))

    def _chunk(self, slots: int) -> list[int]:
        """About two seconds of one pairing's matches, by the time that its last ones took."""
        numbers = [self._waiting.popleft()]
        spec = self._plan.place_of(numbers[0])[0]
        seconds = self._seconds.get(spec, _TASK_SECONDS)
        most = min(_TASK_SECONDS / seconds, len(self._waiting) / slots)
        while (
            self._waiting
            and len(numbers) < most
            and self._plan.place_of(self._waiting[0])[0] == spec
        ):
            numbers.append(self._waiting.popleft())
        return numbers

    def _collect(self, future: distributed.Future, numbers: list[int]) -> None:
        try:
            messages, seconds = future.result()
        except distributed.KilledWorker:
            self._losses.update(numbers)
            if self._losses[numbers[0]] >= _MOST_LOSSES:
                raise InputError(
                    f"The cluster loses every worker that plays match {numbers[0]}."
                ) from None
            self._waiting.extendleft(number for number in reversed(numbers) if number in self._left)
            return
        self._seconds[self._plan.place_of(numbers[0])[0]] = seconds / len(numbers)
        self._pass_on(messages)

    def _pass_on(self, messages: Iterable[Message]) -> None:
        # Dask plays a lost worker's task again, so a match may be reported twice.
        for event, number, content in messages:
            if number in self._left:
                self._send((event, number, content))
                if event == "finished":
                    self._left.remove(number)
