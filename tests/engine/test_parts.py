import asyncio
import logging
import sys

from crowdseg_dist.engine import progress
from crowdseg_dist.engine.limiter import Limiter


def test_the_limiter_bounds_tasks_and_serves_the_lowest_rank_first():
    order, running = [], []

    async def task(limiter, rank):
        async with limiter.place((rank, 0)):
            running.append(rank)
            order.append((rank, len(running)))
            await asyncio.sleep(0)
            running.remove(rank)

    async def all_tasks():
        limiter = Limiter(2)
        tasks = [asyncio.create_task(task(limiter, rank)) for rank in (9, 8, 7, 1, 3, 2)]
        await asyncio.sleep(0)
        tasks.pop(3).cancel()
        await asyncio.gather(*tasks)

    asyncio.run(all_tasks())
    assert [rank for rank, _ in order] == [9, 8, 2, 3, 7]
    assert max(count for _, count in order) == 2


def advance_for_a_minute(monkeypatch):
    shown = progress.Progress()
    monkeypatch.setattr(progress.time, "monotonic", lambda: 0)
    shown.plan(3600)
    shown.all_planned = True
    monkeypatch.setattr(progress.time, "monotonic", lambda: 60)
    shown.advance(900, 9000)
    shown.close()
    return "0:15:00 of 1:00:00 of footage, 150 frames/s, 0:03:00 left"


def test_progress_is_a_log_line_without_a_terminal(monkeypatch, caplog, capsys):
    with caplog.at_level(logging.INFO, "crowdseg_dist"):
        assert advance_for_a_minute(monkeypatch) in caplog.text
    assert "%|" not in capsys.readouterr().err


def test_progress_is_a_bar_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    text = advance_for_a_minute(monkeypatch)
    assert any("25%|" in line and text in line for line in capsys.readouterr().err.split("\r"))
