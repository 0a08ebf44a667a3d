"""Stopping a run on a Ray that belongs to the calling program."""

import asyncio
from contextlib import closing

from crowdseg_dist.engine.workers import RayWorkers
from tests.support.cluster import start_shared_ray

RANK = (0, 0)


def with_workers(scenario):
    async def started(workers):
        await workers.start()
        return await scenario(workers)

    start_shared_ray()
    with closing(RayWorkers(None, None, None)) as workers:
        return asyncio.run(started(workers))


def test_tasks_abandoned_just_as_they_are_sent_do_not_abort_the_driver():
    async def abandon(workers):
        kept = [(await workers.keep(RANK, divmod, 7, 2))[0] for _ in range(50)]
        for _ in range(20):
            tasks = [asyncio.create_task(workers.call(RANK, max, *kept)) for _ in range(4)]
            await asyncio.sleep(0)
            for task in reversed(tasks):
                task.cancel()
            await asyncio.wait(tasks)

    with_workers(abandon)
    assert with_workers(lambda workers: workers.call(RANK, abs, -7)) == 7
