"""How runs keep and replace a camera's models. Calibration itself is stood in for."""

from dataclasses import replace

import pytest

from crowdseg_dist.archive.cameras import StoredModel
from crowdseg_dist.engine import tasks
from crowdseg_dist.engine.workers import RayWorkers
from crowdseg_dist.method.model import Model
from crowdseg_dist.results.records import ModelEntry
from crowdseg_dist.results.status import status
from tests.support.archives import at, street_model, street_video

HOUR, DAY = 3600, 86400


def stored(source, from_us=0):
    note = "" if source == "footage" else "few people"
    model = replace(Model.from_bytes(street_model(), "street"), source=source, note=note)
    entry = ModelEntry(from_us, model.id, source, model.provisional, model.note)
    return StoredModel(entry, model.to_bytes())


@pytest.fixture
def calibrations(monkeypatch):
    """What each calibration in turn is to add."""
    answers, call = [], RayWorkers.call

    async def staged(self, rank, function, *arguments):
        if function is tasks.calibrate:
            return answers.pop(0) if answers else []
        return await call(self, rank, function, *arguments)

    monkeypatch.setattr(RayWorkers, "call", staged)
    return answers


def sources(archive):
    return [row["model_id"].partition("-")[0] for row in archive.rows()[::10]]


def test_an_empty_night_falls_back_on_the_built_in_model_and_says_so(archive, caplog):
    archive.put(0, street_video(1))
    summary = archive.run(model=None)
    (note,) = summary.model_notes
    assert (note.camera, note.source) == ("door", "builtin")
    assert note.note
    assert note.note in caplog.text
    assert summary.timings.calibration_s > 0
    assert status(archive.output.uri).cameras[0].provisional_hours == 1
    assert archive.run(model=None).tasks == 0


def test_provisional_hours_are_redone_while_all_their_videos_exist(archive, calibrations):
    calibrations.append([stored("builtin")])
    archive.put(0, street_video(1))
    expired = archive.put(HOUR, street_video(1))
    archive.put(HOUR + 60, street_video(1))
    archive.run(model=None)
    archive.source.delete(expired)

    calibrations.append([stored("footage")])
    archive.put(5 * DAY, street_video(1))
    summary = archive.run(model=None, since=at(4 * DAY))
    assert sources(archive) == ["footage", "builtin", "builtin", "footage"]
    assert (summary.model_notes, summary.hours_with_other_settings) == ((), 0)
    assert archive.run(model=None).tasks == 0


def test_a_model_learnt_on_a_later_day_replaces_the_fallback_in_the_same_run(archive, calibrations):
    calibrations.extend([[stored("builtin")], [stored("footage")]])
    archive.put(0, street_video(1))
    archive.put(DAY, street_video(1))
    archive.run(model=None)
    assert sources(archive) == ["footage", "footage"]


def test_a_new_view_takes_its_model_from_that_second_on(archive, calibrations):
    calibrations.append([stored("footage"), stored("unfit", int(at(2).timestamp() * 1e6))])
    archive.put(0)
    summary = archive.run(model=None)
    assert sources(archive) == ["footage", "footage", "unfit", "unfit"]
    counts = [row["count"] for row in archive.rows()]
    assert (None in counts[:15], set(counts[20:])) == (False, {None})
    assert summary.model_notes[0].source == "unfit"


def test_a_model_is_put_into_the_cluster_once(archive, monkeypatch):
    shared, share = [], RayWorkers.share
    monkeypatch.setattr(RayWorkers, "share", lambda self, v: shared.append(v) or share(self, v))
    for camera in "abc":
        archive.put(-2, camera=camera)
    archive.run(clip_seconds=1)
    assert shared == [street_model()]
