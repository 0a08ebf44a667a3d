"""An archive's cameras in turn, each with what the output remembers of it."""

from collections.abc import Iterator
from dataclasses import dataclass

from crowdseg_dist.archive.batches import Batch, OpenHours, batches
from crowdseg_dist.archive.listing import Listing
from crowdseg_dist.archive.origins import Origins
from crowdseg_dist.archive.planning import CameraScope, fingerprint
from crowdseg_dist.archive.reach import context_margin_us
from crowdseg_dist.results.records import CameraRecord, ModelEntry, read_camera
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.settings import Job
from crowdseg_dist.storage import MissingError, Store, read_file


@dataclass(frozen=True)
class StoredModel:
    entry: ModelEntry
    data: bytes


@dataclass(frozen=True)
class Camera:
    scope: CameraScope
    record: CameraRecord
    given_model: StoredModel | None
    batches: Iterator[Batch]


def read_given_models(job: Job) -> dict[str, StoredModel]:
    """The model files that the job names, checked."""
    models = {}
    for path in {job.model, *(camera.model for camera in job.cameras.values())}:
        if path is not None:
            from crowdseg_dist.method.model import MAX_MODEL_BYTES, Model  # slow to import

            try:
                data = read_file(path, max_bytes=MAX_MODEL_BYTES, what="model")
            except MissingError as error:
                raise MissingError(f"cannot read the model {error}") from None
            model = Model.from_bytes(data, path)
            models[path] = StoredModel(
                ModelEntry(0, model.id, model.source, False, model.note), data
            )
    return models


def cameras(
    job: Job, listing: Listing, origins: Origins, output: Store, models: dict[str, StoredModel]
) -> Iterator[Camera]:
    """Raises UsageError for a camera that is misspelt, or that would be counted twice."""
    listing.check_cameras([name for name in job.cameras if read_camera(output, name)])
    for name in filter(listing.days, job.cameras):  # their own clocks, before any work
        origins.record(name)
    for record in read_each(output, origins.record, listing.cameras()):
        name = record.camera
        origins.check_not_renamed(name)
        given = models.get(job.model_for(name) or "")
        open_hours = OpenHours.of(listing.window, record.purges)
        settings = fingerprint(job, name, given.entry.id if given else None)
        scope = CameraScope(job, name, listing.store, output, settings, open_hours, record.outside)
        yield Camera(
            scope, record, given, batches(listing, name, open_hours, context_margin_us(job.fps))
        )
