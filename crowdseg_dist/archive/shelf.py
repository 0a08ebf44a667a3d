"""A camera's stored hours, read as they are needed."""

from collections.abc import Iterable
from functools import partial

from crowdseg_dist.results.keys import HOURS_A_DAY, day_prefix
from crowdseg_dist.results.ledger import StoredHour, hour_files, read_ledger
from crowdseg_dist.results.threads import read_each
from crowdseg_dist.storage import Entry, Store


class Shelf:
    """A snapshot: a day is listed once, and a footer read once."""

    def __init__(self, output: Store, camera: str) -> None:
        self._output, self._camera = output, camera
        self._days: set[int] = set()
        self._unread: dict[int, Entry] = {}
        self.hours: dict[int, StoredHour] = {}

    def load(self, hours: Iterable[int]) -> list[StoredHour]:
        """Returns those of the hours that exist and had not been read before."""
        wanted = set(hours)
        for day in {hour // HOURS_A_DAY for hour in wanted} - self._days:
            self._unread.update(hour_files(self._output, day_prefix(self._camera, day)))
            self._days.add(day)
        entries = {hour: self._unread.pop(hour) for hour in sorted(wanted & self._unread.keys())}
        ledgers = read_each(self._output, partial(read_ledger, self._output), entries.values())
        found = {hour: stored for hour, stored in zip(entries, ledgers, strict=True) if stored}
        self.hours.update(found)
        return list(found.values())
