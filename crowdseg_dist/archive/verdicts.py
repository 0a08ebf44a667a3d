"""What one hour needs, from its ledger and the videos that are there now."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum

from crowdseg_dist.archive.reach import Nearby, connected, overlaps, shared_us
from crowdseg_dist.method.frames import Span
from crowdseg_dist.results.ledger import Ledger, Source, StoredHour


class Need(Enum):
    NOTHING = "nothing"
    NOTE = "note"  # only the ledger changes, to remember a bad video
    COUNT = "count"


@dataclass(frozen=True)
class HourState:
    hour: int
    stored: StoredHour | None
    nearby: Nearby
    current: Mapping[str, Source]  # every video in hand, by key

    @property
    def recorded(self) -> dict[str, Source]:
        sources = self.stored.ledger.sources if self.stored else ()
        return {source.video: source for source in sources}

    @property
    def has_footage(self) -> bool:
        return any(source.error is None for source in self.nearby.inside)

    @property
    def countable(self) -> list[Source]:
        """The videos to decode, with those that may give context."""
        inside, beside = (
            [s for s in sources if s.error is None]
            for sources in (self.nearby.inside, self.nearby.beside)
        )
        return connected(inside, beside)

    def need(self, previous: Ledger | None) -> Need:
        """A video that has gone is never a reason for work."""
        recorded = self.recorded
        has_footage = self.has_footage
        if has_footage and (self._has_new_footage(recorded) or self._is_misnumbered(previous)):
            return Need.COUNT
        if any(self._has_stale_rows(source, has_footage) for source in recorded.values()):
            return Need.COUNT
        for source in self.nearby.inside:
            before = recorded.get(source.video)
            if source.error and not (before and before.error and before.is_version(source)):
                return Need.NOTE
        return Need.NOTHING

    def kept_videos(self, need: Need) -> frozenset[str]:
        """The videos whose rows must stay as they are."""
        recorded = self.recorded
        if need is Need.NOTE:
            return frozenset(recorded)
        lost = [source for source in recorded.values() if not self._is_usable(source.video)]
        kept = {source.video for source in lost}
        # Their neighbours' times were fitted round them, and would now collide with their rows.
        for source in recorded.values():
            if source.video not in kept and source.is_version(self.current[source.video]):
                slack_us = source.period_us // 2
                if any(_displaces(gone) and shared_us(source, gone) > slack_us for gone in lost):
                    kept.add(source.video)
        return frozenset(kept)

    def replaced_rows(self, fingerprint: str) -> dict[str, int]:
        """How many rows each replaced video has, which a damaged replacement must not reduce."""
        if self.stored is None or self.stored.ledger.fingerprint != fingerprint:
            return {}
        return {
            video: before.frames
            for video, before in self.recorded.items()
            if self._is_usable(video) and (before.error or before.etag != self.current[video].etag)
        }

    def sources_after(self, need: Need, reach: Span) -> tuple[Source, ...]:
        """The ledger's videos once the work is done. The commit adds their frames and damage."""
        recorded = self.recorded
        if need is Need.NOTE:
            sources = recorded | {s.video: s for s in self.nearby.inside if s.error}
        else:
            sources = {
                video: replace(source, kept=True)
                for video, source in recorded.items()
                if not self._is_usable(video)
            }
            for source in self._relevant(reach):
                sources[source.video] = replace(source, damage=None, kept=False)
            for video in self.kept_videos(need) & self.current.keys() & sources.keys():
                sources[video] = replace(sources[video], damage=recorded[video].damage)
        return tuple(sorted(sources.values(), key=lambda source: (source.start_us, source.video)))

    def _relevant(self, reach: Span) -> list[Source]:
        context = (s for s in self.nearby.beside if s.error is None and overlaps(s, reach))
        return [*self.nearby.inside, *context]

    def _is_usable(self, video: str) -> bool:
        return video in self.current and self.current[video].error is None

    def _has_new_footage(self, recorded: Mapping[str, Source]) -> bool:
        if self.stored is None:
            return True
        for source in self._relevant(self.stored.ledger.reach):
            before = recorded.get(source.video)
            if source.error is None and (before is None or before.kept or before.error):
                return True
        return False

    def _has_stale_rows(self, before: Source, has_footage: bool) -> bool:
        if not self._is_usable(before.video):
            return False
        replaced = not before.is_version(self.current[before.video])
        return replaced and bool(has_footage or before.frames)

    def _is_misnumbered(self, previous: Ledger | None) -> bool:
        """Whether a damaged video's frames were numbered before its earlier hour was counted."""
        if self.stored is None or previous is None:
            return False
        assumed = self.stored.ledger.lost_before
        return previous.lost != assumed and any(
            source.error is None and previous.lost.get(source.video) != assumed.get(source.video)
            for source in self.nearby.inside
        )


def _displaces(source: Source) -> bool:
    return source.error is None or source.frames > 0
