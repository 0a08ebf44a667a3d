"""Functions run as Ray tasks, with a bound on how many are in flight."""

import asyncio
import os
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any, Protocol, TypeVar

from crowdseg_dist.engine import cluster, guard
from crowdseg_dist.engine.limiter import Limiter, Rank
from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.storage import UnavailableError

Result = TypeVar("Result")
Handle = Any  # stands for a value in the cluster, and turns into it when passed to a task

TASK_RETRIES = 2
_TASKS_A_CORE = 2  # one waits ready behind each running task, which also drives autoscaling
_RESIZE_EVERY_S = 10
_CHECK_EVERY_S = 2


class TaskCrashedError(CrowdsegError):
    """A task's process died on every attempt. A video may be to blame."""


class TaskLostError(CrowdsegError):
    """The cluster lost a task or its input, and could not make up for it."""


class Workers(Protocol):
    cores: int
    tasks: int  # how many have been started

    @property
    def capacity(self) -> int:
        """How many tasks may be in flight."""

    async def start(self) -> None:
        """Get ready, if not done already. Everything below needs it."""

    def share(self, value: object) -> Handle: ...

    async def call(
        self, rank: Rank, function: Callable[..., Result], *arguments: Any
    ) -> Result: ...

    async def keep(
        self, rank: Rank, function: Callable[..., Any], *arguments: Any
    ) -> tuple[Handle, Any]:
        """Call a function that returns a pair, and leave its first half in the cluster."""


class RayWorkers:
    """Starts or joins Ray only once there is a task for it."""

    def __init__(self, address: str | None, count: int | None, local_path: str | None) -> None:
        self._address, self._count = address, count
        self._driver = guard.Driver(
            guard.build(), socket.gethostname(), local_path, guard.PATIENCE_S
        )
        self.cores, self.tasks = count or os.cpu_count() or 1, 0
        self._limiter = Limiter(_TASKS_A_CORE * self.cores)
        self._keeper = ThreadPoolExecutor(1)  # Ray's processes end with the thread that began them
        self._connection = ExitStack()
        self._started: asyncio.Future[None] | None = None
        self._embedded = False
        self._resize_at = 0.0

    @property
    def capacity(self) -> int:
        return self._limiter.capacity

    async def start(self) -> None:
        if self._started is None:
            self._started = asyncio.wrap_future(self._keeper.submit(self._connect))
        await asyncio.shield(self._started)

    def close(self) -> None:
        self._keeper.submit(self._connection.close).result()
        self._keeper.shutdown()

    def share(self, value: object) -> Handle:
        import ray

        return ray.put(value)

    async def call(self, rank: Rank, function: Callable[..., Result], *arguments: Any) -> Result:
        async with self._place(rank):
            result: Result = await _outcome(self._one.remote(self._driver, function, *arguments))
            return result

    async def keep(
        self, rank: Rank, function: Callable[..., Any], *arguments: Any
    ) -> tuple[Handle, Any]:
        async with self._place(rank):
            kept, returned = self._two.remote(self._driver, function, *arguments)
            return kept, await _outcome(returned)

    def _connect(self) -> None:
        if not cluster.running_already():
            self._embedded = self._address is None
            self._connection.enter_context(
                cluster.joined_ray(self._address)
                if self._address
                else cluster.embedded_ray(self._count)
            )
        import ray

        if not self._embedded:
            with _explained():
                _check_nodes(self._driver)
        retrying: dict[str, Any] = {
            "max_retries": TASK_RETRIES,
            "retry_exceptions": [UnavailableError],
        }
        self._one = ray.remote(**retrying)(guard.guarded)
        self._two = ray.remote(num_returns=2, **retrying)(guard.guarded)

    @asynccontextmanager
    async def _place(self, rank: Rank) -> AsyncIterator[None]:
        import ray

        if time.monotonic() >= self._resize_at:
            self._resize_at = time.monotonic() + _RESIZE_EVERY_S
            self.cores = self._count or max(1, int(ray.cluster_resources().get("CPU", 0)))
            # On a shared cluster, only the bound on tasks keeps a run to the workers it asked for.
            shared = self._count and not self._embedded
            self._limiter.resize(self.cores * (1 if shared else _TASKS_A_CORE))
        async with self._limiter.place(rank):
            self.tasks += 1
            yield


async def _outcome(reference: Any) -> Any:
    future = asyncio.wrap_future(reference.future())
    try:
        await asyncio.wait([future], timeout=_CHECK_EVERY_S)
        while not future.done():
            if cluster.own_node_died():  # its tasks would wait for ever
                raise guard.ClusterError(
                    "Ray was killed, perhaps for lack of memory. Finished hours are kept: run "
                    "again, with fewer --workers if need be"
                )
            await asyncio.wait([future], timeout=_CHECK_EVERY_S)
        with _explained():
            return future.result()
    finally:
        # Not `ray.cancel`, which aborts this process if it meets a task being sent or completed.
        # Leaving Ray ends the tasks.
        future.cancel()


@contextmanager
def _explained() -> Iterator[None]:
    """Turn Ray's errors into those that the task raised, or into one line."""
    from ray import exceptions

    try:
        yield
    except exceptions.RayTaskError as error:
        cause: BaseException = error.cause
        if isinstance(cause, CrowdsegError):
            raise cause from None
        if isinstance(cause, exceptions.RayError):
            raise TaskLostError(_first_line(cause)) from None
        raise
    except exceptions.WorkerCrashedError:
        raise TaskCrashedError("its worker process died on every attempt") from None
    except exceptions.RayError as error:
        raise TaskLostError(_first_line(error)) from None


def _first_line(error: BaseException) -> str:
    line = str(error).strip().partition("\n")[0]
    return f"Ray reports {type(error).__name__}: {line}"


def _check_nodes(driver: guard.Driver) -> None:
    """Refuse a cluster that cannot run the job, before any work."""
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def installed() -> str:  # nested, so that it travels whole to a node that lacks the package
        try:
            from crowdseg_dist.engine.guard import build
        except ImportError as error:
            return f"none that works ({error})"
        return build()

    alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    for node in alive:
        driver.check_machine(node["NodeManagerHostname"])
    ask = ray.remote(num_cpus=0)(installed)
    answers = {
        ask.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
        ).remote(): node["NodeManagerHostname"]
        for node in alive
        if node["Resources"].get("CPU")
    }
    for answer, machine in answers.items():
        driver.check_build(ray.get(answer), machine)
