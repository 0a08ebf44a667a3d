"""What all parts of one run share: its workers, and its account of what happened."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence

from crowdseg_dist.archive.origins import Origins
from crowdseg_dist.engine import examination, tasks
from crowdseg_dist.engine.limiter import Rank
from crowdseg_dist.engine.tally import Tally
from crowdseg_dist.engine.workers import Handle, TaskCrashedError, TaskLostError, Workers
from crowdseg_dist.results.records import model_key
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import Store

_MODELS_KEPT = 512


class RunContext:
    def __init__(
        self,
        job: Job,
        source: Store,
        output: Store,
        origins: Origins,
        workers: Workers,
        tally: Tally,
    ) -> None:
        self.job, self.source, self.output, self.origins = job, source, output, origins
        self.tally = tally
        self.progress = tally.progress
        self.unavailable_in_a_row = 0
        self._workers = workers
        self._ready: asyncio.Task[None] | None = None
        self._models: OrderedDict[str, Handle] = OrderedDict()

    @property
    def capacity(self) -> int:
        return self._workers.capacity

    @property
    def cores(self) -> int:
        return self._workers.cores

    async def workers(self) -> Workers:
        """The first call starts Ray."""
        if self._ready is None:
            self._ready = asyncio.create_task(self._start())
        await asyncio.shield(self._ready)
        return self._workers

    async def model(self, model_id: str, data: bytes | None = None) -> Handle:
        """A model in the cluster's object store, put there once. By default it is a stored one."""
        workers = await self.workers()
        if data is None and model_id not in self._models:
            data = await asyncio.to_thread(self.output.read, model_key(model_id))
        if model_id not in self._models:
            self._models[model_id] = workers.share(data)
            if len(self._models) > _MODELS_KEPT:
                self._models.popitem(last=False)
        self._models.move_to_end(model_id)
        return self._models[model_id]

    async def examine(
        self, rank: Rank, suspects: Sequence[examination.Suspect]
    ) -> list[examination.Culprit]:
        workers = await self.workers()
        try:
            return await workers.call(
                rank, examination.examine, self.source, suspects, examination.PATIENCE_S
            )
        except (TaskCrashedError, TaskLostError):
            return []

    async def _start(self) -> None:
        with self.tally.startup.running():
            await self._workers.start()
            await self._workers.call((0, 0), tasks.check_access, self.source, self.output)
