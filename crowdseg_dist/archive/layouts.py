"""How recorders name their files."""

from collections.abc import Iterator
from functools import cache

from crowdseg_dist.archive.templates import compile_names, tokenise
from crowdseg_dist.errors import UsageError
from crowdseg_dist.moments import DAY_US, HOUR_US
from crowdseg_dist.spelling import suggestion

PRESETS = {
    "frigate": "%Y-%m-%d/%H/{camera}/%M.%S.{ext}",
    "mediamtx": "{camera}/%Y-%m-%d_%H-%M-%S-%f.{ext}",
    "shinobi": "{camera}/%Y-%m-%dT%H-%M-%S.{ext}",
    "ffmpeg": "{camera}/%Y-%m-%d-%H-%M-%S.{ext}",
    "unifi": "{camera}/%Y-%m-%d/{end}%Y-%m-%dT%H-%M-%S *.{ext}",
    "dahua": "%Y-%m-%d/{camera}/dav/%H/%H.%M.%S-*.{ext}",
    "reolink": "Mp4Record/%Y-%m-%d/Rec{stream}*_{dst}%Y%m%d_%H%M%S_*.{ext}",
}


class Layout:
    """A preset or a template."""

    def __init__(self, text: str) -> None:
        preset = text.strip().lower()
        if preset not in PRESETS and not set(text) & set("%{"):
            if preset.endswith((".csv", ".parquet")):
                raise UsageError(f"to read cameras and times from a file, use --manifest {text}")
            advice = suggestion(text, [*PRESETS, "none"])
            raise UsageError(f"{text!r} is neither a preset nor a template: {advice}")
        self.name = preset if preset in PRESETS else text
        self.names = tokenise(PRESETS.get(preset, text))
        self.pattern = compile_names(self.names)
        fields = self.pattern.groupindex
        self.camera_groups = [group for group in fields if group.startswith("camera")]
        self.always_utc = self.name == "frigate"
        self.has_offsets = "z" in fields or "s" in fields
        self.names_end = any("{end}" in tokens for tokens in self.names)
        # How far footage can lie from the time in its name, which a narrowed listing allows for.
        self.longest_video_us = HOUR_US if self.name == "frigate" else DAY_US

    @property
    def is_local(self) -> bool:
        return not (self.always_utc or self.has_offsets)

    def completed(self, key: str, source_uri: str) -> str:
        """A key with the folders before it that SOURCE hides, as when it is one camera's folder."""
        hidden = len(self.names) - 1 - key.count("/")
        return "/".join([*source_uri.split("/")[-hidden:], key]) if hidden > 0 else key


@cache
def _presets() -> list[Layout]:
    return [Layout(name) for name in PRESETS]


def presets_matching(key: str, source_uri: str) -> Iterator[tuple[Layout, str]]:
    """The presets that fit the end of a key, each with the folders that come before that part."""
    for layout in _presets():
        parts = layout.completed(key, source_uri).split("/")
        depth = len(layout.names)
        if layout.pattern.fullmatch("/".join(parts[-depth:])):
            yield layout, "/".join(parts[:-depth])
