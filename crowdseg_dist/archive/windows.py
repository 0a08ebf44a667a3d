"""The hours that a repeated job covers, given the runs before it."""

import hashlib
import json
from dataclasses import astuple
from datetime import datetime, timedelta

from crowdseg_dist.moments import HOUR_US, Window, from_us, to_us
from crowdseg_dist.results.runs import read_summaries
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import Store, open_store


def run_scope(job: Job) -> str:
    """The same for all runs over the same cameras."""
    layout = "manifest" if job.manifest else (job.layout or "none").strip().lower()
    parts = [open_store(job.source).uri, layout, job.camera_name]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:8]


def choose_window(job: Job, output: Store, now: datetime) -> Window:
    window = job.window(now)
    if window.since_us is None:
        return window
    period = job.full_listing_period
    if period is not None and _is_full_listing_due(job, output, now, period):
        return Window(None, window.until_us)
    if not job.catch_up:
        return window
    then = min(now, _last_complete_start(job, output) or now)
    # An age counts from then, so that uploads get as long to arrive as without the outage.
    starts_us = (job.window(then).since_us or 0, to_us(then) // HOUR_US * HOUR_US)
    return Window(min(starts_us), window.until_us)


def window_moments(window: Window) -> tuple[datetime | None, datetime | None]:
    since, until = (None if us is None else from_us(us) for us in astuple(window))
    return since, until


def _last_complete_start(job: Job, output: Store) -> datetime | None:
    """Or the first run's, if none was complete. A run over a few chosen hours does not count."""
    started = None
    for run in read_summaries(output, run_scope(job)):
        if run.catches_up or (run.since is None and run.until is None):
            started = run.started
            if run.complete and run.videos:  # a share that is not mounted lists as empty
                break
    return started


def _is_full_listing_due(job: Job, output: Store, now: datetime, period: timedelta) -> bool:
    for run in read_summaries(output, run_scope(job)):
        if now - run.started >= period:
            return True
        if run.state == "done" and run.since is None and (run.until is None or job.until):
            return False
    return False
