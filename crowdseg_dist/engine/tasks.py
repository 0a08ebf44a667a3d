"""What workers do. Each function imports the method itself, which the driver has no need of.

Arrays travel pickled, since Ray would hand them over read-only, and Numba would compile
every kernel a second time for that.
"""

import pickle
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

from crowdseg_dist.archive.cameras import StoredModel
from crowdseg_dist.archive.planning import WORSE_THAN_BEFORE
from crowdseg_dist.engine.examination import Culprit, CulpritsError
from crowdseg_dist.engine.guard import unexpected
from crowdseg_dist.errors import BadVideoError, CrowdsegError
from crowdseg_dist.method.frames import Span
from crowdseg_dist.method.options import Options
from crowdseg_dist.results.commit import Commit, commit_hour
from crowdseg_dist.results.keys import hour_key
from crowdseg_dist.results.ledger import Ledger, hour_span, read_ledger
from crowdseg_dist.results.records import ModelEntry
from crowdseg_dist.results.rows import make_rows
from crowdseg_dist.storage import Entry, Store, StoreError
from crowdseg_dist.video.index import VideoIndex
from crowdseg_dist.video.log import FrameLog, check_seams, join_logs
from crowdseg_dist.video.timeline import Timeline

if TYPE_CHECKING:
    from crowdseg_dist.method.model import Model

_PROBES_AT_ONCE = 4  # on S3, where a probe mostly waits


class SeamsDifferError(CrowdsegError):
    """Neighbouring clips decoded damaged footage differently."""


@dataclass(frozen=True)
class HourResult:
    ledger: Ledger
    frames: int  # counted now, as against kept


def check_access(*stores: Store) -> None:
    """Fail once if workers lack the driver's credentials, rather than for each video."""
    for store in stores:
        if not store.is_local:
            store.check_readable()


def probe_videos(store: Store, entries: Sequence[Entry]) -> list[VideoIndex | CrowdsegError]:
    from crowdseg_dist.video.probing import probe

    def outcome(entry: Entry) -> VideoIndex | CrowdsegError:
        try:
            return probe(store, entry)
        except (BadVideoError, StoreError) as error:
            return error
        except Exception as error:  # one odd file must not take the others with it
            return CrowdsegError(unexpected(error))

    with ThreadPoolExecutor(1 if store.is_local else _PROBES_AT_ONCE) as pool:
        return list(pool.map(outcome, entries))


def calibrate(
    timeline: Timeline, span: Span, options: Options, starts_us: Sequence[int], *models: bytes
) -> list[StoredModel]:
    from crowdseg_dist.calibration.dated import DatedModel
    from crowdseg_dist.calibration.views import update_models

    _use_one_thread()
    known = [DatedModel(*pair) for pair in zip(starts_us, map(_model, models), strict=True)]
    added = []
    for dated in update_models(timeline, span, known, options):
        model = dated.model
        entry = ModelEntry(dated.from_us, model.id, model.source, model.provisional, model.note)
        added.append(StoredModel(entry, model.to_bytes()))
    return added


def survey(timeline: Timeline, block: Span, options: Options, model: bytes) -> tuple[bytes, int]:
    from crowdseg_dist.counting.clips import survey_block

    _use_one_thread()
    return pickle.dumps(survey_block(timeline, block, _model(model), options)), 0


def count(
    timeline: Timeline, clip: Span, options: Options, model: bytes, surveyed: bytes | None
) -> tuple[bytes, int]:
    """What was seen in the clip, and in how many frames."""
    from crowdseg_dist.counting.clips import count_clip

    _use_one_thread()
    backgrounds = None if surveyed is None else pickle.loads(surveyed)
    result = count_clip(timeline, clip, _model(model), options, backgrounds)
    return pickle.dumps(result), len(result.log)


def finish_hour(
    output: Store,
    commit: Commit,
    options: Options,
    models: Sequence[tuple[int, str]],
    replaced_rows: Mapping[str, int],
    *clips: bytes,
) -> HourResult:
    """Stitch an hour's clips, given in order, and commit them."""
    if not clips:
        return HourResult(commit_hour(output, commit), 0)
    from crowdseg_dist.method.stitch import stitch

    _use_one_thread()
    results = [pickle.loads(clip) for clip in clips]
    logs = [result.log for result in results]
    if not check_seams(logs):
        raise SeamsDifferError("its clips disagree where they overlap")
    ledger = commit.ledger
    lost_before = _lost_before(output, ledger)
    log = join_logs(logs, lost_before)
    _refuse_worse_replacements(log, replaced_rows)
    sources = tuple(
        s if s.video in commit.kept_videos else replace(s, damage=log.faults.get(s.video))
        for s in ledger.sources
    )
    changes = {"sources": sources, "lost_before": lost_before, "lost": {**log.lost, **ledger.lost}}
    commit = replace(commit, ledger=ledger.model_copy(update=changes))
    if not len(log):
        return HourResult(commit_hour(output, commit), 0)
    people = stitch([result.observations for result in results], options)
    rows = partial(make_rows, ledger, log, people, models)
    return HourResult(commit_hour(output, commit, rows), len(log))


def _refuse_worse_replacements(log: FrameLog, replaced_rows: Mapping[str, int]) -> None:
    culprits = [
        Culprit(video, f"{fault}, {WORSE_THAN_BEFORE}", certain=True)
        for video, fault in log.faults.items()
        if (log.video == log.videos.index(video)).sum() < replaced_rows.get(video, 0)
    ]
    if culprits:
        raise CulpritsError(culprits)


def _lost_before(output: Store, ledger: Ledger) -> dict[str, int]:
    if all(source.start_us >= hour_span(ledger.hour).start_us for source in ledger.sources):
        return {}
    previous = read_ledger(output, output.find(hour_key(ledger.camera, ledger.hour - 1)))
    return previous.ledger.lost if previous else {}


@lru_cache(maxsize=8)
def _model(data: bytes) -> "Model":
    from crowdseg_dist.method.model import Model

    return Model.from_bytes(data, "a model in the output")


@cache
def _use_one_thread() -> None:
    from crowdseg_dist.method.compiled import use_one_thread

    use_one_thread()
