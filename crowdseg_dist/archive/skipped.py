"""What a listing left out, so that nothing is dropped in silence."""

from bisect import insort
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from crowdseg_dist.archive.file_kinds import extension, is_hidden

_EXAMPLES = 5
_MOST_EXTENSIONS = 20


@dataclass
class Skipped:
    causes: Counter[str] = field(default_factory=Counter)  # videos with no camera or time
    examples: dict[str, list[str]] = field(default_factory=dict)  # the first keys, by cause
    other_files: Counter[str] = field(default_factory=Counter)  # by extension

    @property
    def unmatched(self) -> int:
        return self.causes.total()

    def add_video(self, key: str, cause: str) -> None:
        self.causes[cause] += 1
        examples = self.examples.setdefault(cause, [])
        insort(examples, key.encode(errors="backslashreplace").decode())
        del examples[_EXAMPLES:]

    def add_other(self, key: str) -> None:
        ending = extension(key)
        kind = f".{ending}" if ending.isalnum() and ending.isascii() else "other"
        if is_hidden(key):
            kind = "hidden"
        elif kind not in self.other_files and len(self.other_files) >= _MOST_EXTENSIONS:
            kind = "other"
        self.other_files[kind] += 1

    def lines(self) -> list[str]:
        lines = [
            f"Skipped {count:,} video{'s' * (count != 1)} {cause}: "
            f"{', '.join(map(repr, self.examples[cause]))}{', ...' * (count > _EXAMPLES)}"
            for cause, count in sorted(self.causes.items())
        ]
        if self.other_files:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.other_files.most_common())
            lines.append(f"Not taken for videos: {kinds}")
        return lines

    def as_json(self) -> dict[str, Any]:
        return {
            "unmatched": self.unmatched,
            "causes": [
                {"cause": cause, "count": count, "examples": self.examples[cause]}
                for cause, count in sorted(self.causes.items())
            ],
            "other_files": dict(self.other_files),
        }
