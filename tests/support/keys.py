"""An archive of names with no video behind them."""

from crowdseg_dist.archive.listing import list_archive
from crowdseg_dist.moments import from_us
from crowdseg_dist.settings import Job


def touch(folder, *keys):
    for key in keys:
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).touch()


def listed(source, **settings):
    """{key: (camera, UTC time in the name)}, and what was skipped."""
    with list_archive(Job(source=source, **{"output": "unused", **settings})) as listing:
        places = {
            video.entry.key: (camera, str(from_us(video.named_us).replace(tzinfo=None)))
            for camera, day in listing.camera_days()
            for video in listing.videos(camera, day)
        }
        return places, listing.skipped
