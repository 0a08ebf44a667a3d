"""Small videos whose frames show their own numbers, and ways to make them awkward."""

import struct
from fractions import Fraction

import av
import numpy as np

from crowdseg_dist.storage.folder import FolderStore
from crowdseg_dist.video.index import Recording
from crowdseg_dist.video.probing import probe
from crowdseg_dist.video.timeline import Timeline

WIDTH, HEIGHT = 160, 96
X264 = "keyint={gop}:min-keyint={gop}:scenecut=0:b-adapt=0:bframes=3:"


def numbered_picture(number, noise=0):
    """Grey pixels: ten 16 px blocks that spell the number, lowest bit first, over a moving ramp."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    pixels = (2 * columns + rows + 3 * number) % 200
    if noise:
        pixels += np.random.default_rng(number).integers(noise, size=pixels.shape)
    pixels[:16] = 255 * (number >> (columns[:16] // 16) & 1)
    return pixels.astype(np.uint8)


def drawn_number(luma):
    """The number in a `numbered_picture`, at any scale."""
    block = luma.shape[1] // 10
    bits = luma[block // 2, block // 2 :: block][:10] > 128
    return int(bits @ (1 << np.arange(10)))


def write_numbered(
    path,
    frames=100,
    fps=25,
    *,
    gop=12,
    first=0,
    codec="libx264",
    x264="",
    pix_fmt="yuv420p",
    size=(WIDTH, HEIGHT),
    ticks=None,
    rotation=0,
    noise=0,
    audio=False,
    format=None,
    **muxer_options,
):
    """Write frames `first` onward. `ticks` gives their timestamps, in units of 1 / fps."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", format=format, container_options=muxer_options) as container:
        stream = container.add_stream(codec, rate=Fraction(fps))
        stream.width, stream.height, stream.pix_fmt = *size, pix_fmt
        stream.codec_context.gop_size = gop
        stream.codec_context.thread_count = 1
        stream.options = {
            "libx264": {"preset": "superfast", "x264-params": X264.format(gop=gop) + x264},
            "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
            "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
            "mjpeg": {},
        }.get(codec, {"bf": "2"})
        if rotation:
            stream.set_display_rotation(rotation)
        sound = container.add_stream("aac", rate=8000, layout="mono") if audio else None
        for place, tick in enumerate(range(frames) if ticks is None else ticks):
            picture = av.VideoFrame.from_ndarray(numbered_picture(first + place, noise), "gray")
            picture = picture.reformat(*size, pix_fmt, threads=1)
            picture.pts, picture.pict_type = tick, 0
            container.mux(stream.encode(picture))
            if sound:
                silence = np.zeros((1, 8000 // fps), np.float32)
                samples = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
                samples.sample_rate, samples.pts = 8000, place * silence.size
                container.mux(sound.encode(samples))
        for each in container.streams:
            container.mux(each.encode(None))
    return path


def cut_video(source, folder, seconds=10, suffix=".mp4"):
    """Cut at the first keyframe past each multiple of `seconds`, without encoding again.

    Returns each part's path and exact start in microseconds.
    """
    folder.mkdir(parents=True, exist_ok=True)
    parts, output = [], None
    with av.open(source) as container:
        stream = container.streams.video[0]
        for packet in container.demux(stream):
            if not packet.size:
                continue
            offset = (packet.pts - stream.start_time) * Fraction(
                *stream.time_base.as_integer_ratio()
            )
            if packet.is_keyframe and offset >= seconds * len(parts):
                if output:
                    output.close()
                parts.append((folder / f"{len(parts):05}{suffix}", round(offset * 1_000_000)))
                output, origin = av.open(parts[-1][0], "w"), packet.pts
                copy = output.add_stream_from_template(stream)
            packet.pts, packet.dts, packet.stream = packet.pts - origin, packet.dts - origin, copy
            output.mux(packet)
    output.close()
    return parts


def repeat_video(source, path, times, **muxer_options):
    """A long video at no cost in encoding: the source's packets, again and again."""
    with av.open(source) as container, av.open(path, "w", options=muxer_options) as output:
        stream = container.streams.video[0]
        copy = output.add_stream_from_template(stream)
        packets = [packet for packet in container.demux(stream) if packet.size]
        length = max(p.pts + p.duration for p in packets) - min(p.pts for p in packets)
        for turn in range(times):
            for packet in packets:
                again = av.Packet(bytes(packet))
                again.pts, again.dts = packet.pts + turn * length, packet.dts + turn * length
                again.duration, again.is_keyframe = packet.duration, packet.is_keyframe
                again.time_base, again.stream = packet.time_base, copy
                output.mux(again)
    return path


def write_dhav(path, frames=100, fps=25):
    """Dahua's format, which FFmpeg reads but does not write: H.264 in framed chunks."""
    raw = write_numbered(path.with_suffix(".h264"), frames, fps, x264="bframes=0")
    extension = struct.pack("4B", 0x80, 0, WIDTH // 8, HEIGHT // 8) + bytes([0x81, 0, 0x08, fps])
    with av.open(raw) as container, path.open("wb") as output:
        for number, packet in enumerate(p for p in container.demux() if p.size):
            minutes, seconds = divmod(number // fps, 60)
            date = 26 << 26 | 8 << 22 | 24 << 17 | minutes << 6 | seconds
            clock_ms = (64_000 + number * 1000 // fps) % 65_536
            length = 24 + len(extension) + packet.size + 8
            kind = 0xFD if packet.is_keyframe else 0xFC
            header = (b"DHAV", kind, 0, 0, 0, number, length, date, clock_ms, len(extension), 0)
            output.write(struct.pack("<4s4BIIIHBB", *header) + extension + bytes(packet))
            output.write(struct.pack("<4sI", b"dhav", length))
    raw.unlink()
    return path


class MeteredStore(FolderStore):
    """A folder that notes the size of each read, and can be told to fail at some byte."""

    def __init__(self, folder):
        super().__init__(folder)
        self.reads = []
        self.bad_byte, self.failure = 0, None

    def read(self, key, start=0, stop=None, etag=None):
        if self.failure and start <= self.bad_byte < stop:
            raise self.failure
        data = super().read(key, start, stop, etag)
        self.reads.append(len(data))
        return data


def timeline_of(starts, fps=None):
    """A timeline of one path, or of (path, start_us) pairs in one folder, on a MeteredStore."""
    starts = starts if isinstance(starts, list) else [(starts, 0)]
    store = MeteredStore(starts[0][0].parent)
    entries = [(store.stat(path.name), start_us) for path, start_us in starts]
    return Timeline(store, [Recording(e, start, probe(store, e)) for e, start in entries], fps)
