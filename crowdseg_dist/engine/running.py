"""`run`: count whatever in a source has not been counted yet."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

from crowdseg_dist.archive.cameras import cameras, read_given_models
from crowdseg_dist.archive.listing import Listing, list_archive
from crowdseg_dist.archive.origins import Origins
from crowdseg_dist.archive.windows import choose_window, run_scope, window_moments
from crowdseg_dist.engine import guard
from crowdseg_dist.engine.context import RunContext
from crowdseg_dist.engine.driver import Driver
from crowdseg_dist.engine.stopping import run_to_end, sigterm_as_interrupt
from crowdseg_dist.engine.tally import Tally
from crowdseg_dist.engine.workers import RayWorkers
from crowdseg_dist.errors import CrowdsegError
from crowdseg_dist.results.runs import RunSummary, write_summary
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import Store, StoreError, open_source, open_store

logger = logging.getLogger(__name__)


def run(job: Job) -> RunSummary:
    """Count the job's videos into its output, doing only what is new.

    Videos that fail are in the summary. Raises CrowdsegError if the run cannot start or go on,
    and KeyboardInterrupt once it has stopped for Ctrl-C or SIGTERM. Finished hours are kept.
    Ray is started only if there is work, unless the caller has already initialised it. On the
    caller's Ray, the tasks that were in flight at a stop run to their end.
    """
    with sigterm_as_interrupt():
        output = open_store(job.output)
        now = datetime.now(UTC)
        tally = Tally(_blank_summary(job, output, now))
        models = read_given_models(job)
        source, _ = open_source(job.source)  # a wrong source is refused before the output is made
        if not output.check_writable():
            tally.warn(
                f"{output.uri} ignores conditional writes, so this run must be its only writer"
            )
        window = choose_window(job, output, now)
        since, until = window_moments(window)
        tally.describe(since=since, until=until)
        with _summarised(output, tally), list_archive(job, window) as listing:
            _describe_listing(listing, tally)
            origins = Origins(job, listing, output)
            local = next((store.uri for store in (source, output) if store.is_local), None)
            workers = RayWorkers(job.ray_address, job.workers, local)
            with closing(workers), closing(tally.progress):
                context = RunContext(job, listing.store, output, origins, workers, tally)
                run_to_end(Driver(context).count(cameras(job, listing, origins, output, models)))
            tally.describe(tasks=workers.tasks)
            _log_what_was_left(tally)
            _refresh_counts(job, listing.store, output)
        return tally.summary("done")


@contextmanager
def _summarised(output: Store, tally: Tally) -> Iterator[None]:
    """The summary is written at the start too, so that even a killed run leaves one."""
    write_summary(output, tally.summary("running"))
    try:
        yield
    except BaseException as error:
        cause = str(error) if isinstance(error, CrowdsegError) else type(error).__name__
        failed = isinstance(error, Exception)
        with suppress(StoreError):
            write_summary(
                output, tally.summary("failed", cause) if failed else tally.summary("interrupted")
            )
        raise
    write_summary(output, tally.summary("done"))


def _blank_summary(job: Job, output: Store, now: datetime) -> RunSummary:
    return RunSummary(
        id=f"{now:%Y%m%dT%H%M%S.%f}Z-{secrets.token_hex(2)}",
        scope=run_scope(job),
        state="running",
        version=guard.build(),
        source=open_store(job.source).uri,
        output=output.uri,
        started=now,
        catches_up=job.catch_up,
    )


def _describe_listing(listing: Listing, tally: Tally) -> None:
    skipped = listing.skipped
    examples = tuple(key for keys in skipped.examples.values() for key in keys)
    tally.describe(videos=listing.count, unmatched=skipped.unmatched, unmatched_examples=examples)
    for line in skipped.lines():
        logger.warning("%s", line)
    if not listing.count:
        within = " for those dates" if listing.window.is_bounded else ""
        tally.warn(f"There is no video in {listing.store.uri}{within}")


def _log_what_was_left(tally: Tally) -> None:
    tally.log_model_notes()
    if hours := tally.counts["hours_with_other_settings"]:
        tally.warn(
            f"Camera-hours counted with another method, model, mask, fps or version: {hours:,}. "
            "They were left as they are; --redo counts them again"
        )
    if videos := tally.counts["videos_failed_before"]:
        logger.warning(
            "Videos that failed in earlier runs: %s. `crowdseg status` gives the causes; "
            "--retry-failed tries them again",
            f"{videos:,}",
        )


def _refresh_counts(job: Job, source: Store, output: Store) -> None:
    if job.counts is not None:
        from crowdseg_dist.analytics.kept import refresh_counts

        refresh_counts(output, job.counts, job.cameras, source=source.uri)
