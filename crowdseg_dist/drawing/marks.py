"""What is drawn over a frame. Pictures are BGR, and are changed in place."""

import colorsys

import cv2
import numpy as np

from crowdseg_dist.analytics.labels import NO_ID, People
from crowdseg_dist.method.frames import Integers, Pixels
from crowdseg_dist.regions import Zone
from crowdseg_dist.settings import CameraSettings

Colour = tuple[int, int, int]
WHITE, BLACK, GREY = (255, 255, 255), (0, 0, 0), (190, 190, 190)
RED, YELLOW, GREEN, CYAN = (90, 90, 255), (0, 220, 255), (90, 230, 90), (255, 220, 60)

_FONT = cv2.FontFace("sans")
_LONGEST_TEXT = 80


def text_px(picture: Pixels) -> int:
    return max(13, len(picture) // 45)


def draw_text(picture: Pixels, text: str, x: float, y: float, colour: Colour = WHITE) -> None:
    """Black text on a plate whose bottom left is at the point, moved to fit in the picture."""
    text, size = " ".join(text.split())[:_LONGEST_TEXT], text_px(picture)
    width = cv2.getTextSize((0, 0), text, (0, 0), _FONT, size)[2] + size // 2
    height = size * 5 // 4
    left = max(0, min(round(x), picture.shape[1] - width))
    bottom = max(height, min(round(y), len(picture)))
    picture[bottom - height : bottom, left : left + width] = colour
    cv2.putText(picture, text, (left + size // 4, bottom - size // 4), BLACK, _FONT, size)


def draw_box(picture: Pixels, box: np.ndarray, colour: Colour, thickness: int = 0) -> None:
    corner, opposite = (
        np.rint(point).astype(int).tolist() for point in (box[:2], box[:2] + box[2:])
    )
    cv2.rectangle(picture, corner, opposite, colour, thickness or _stroke_px(picture))


def draw_people(picture: Pixels, people: People, scale: float) -> None:
    """A box in each track's own colour; grey until the track is confirmed."""
    for box, track in zip(people.boxes * scale, people.ids.tolist(), strict=True):
        colour = GREY if track == NO_ID else _track_colour(track)
        draw_box(picture, box, colour)
        if track != NO_ID:  # the leading digits of an id are its hour
            draw_text(picture, str(track % 10_000), box[0], box[1], colour)


def draw_regions(picture: Pixels, camera: CameraSettings) -> None:
    for area in camera.mask:
        _draw_area(picture, area, "mask", RED, opacity=0.5)
    for name, zone in camera.zones.items():
        _draw_area(picture, zone, name, GREEN, opacity=0.15)
    rows, columns = picture.shape[:2]
    for name, line in camera.lines.items():
        start, end = _pixels(picture, (line.start, line.end))
        middle = (start + end) // 2
        tip = middle + np.rint(np.array(line.inward(columns, rows)) * rows / 14).astype(int)
        stroke = _stroke_px(picture)
        cv2.line(picture, start.tolist(), end.tolist(), YELLOW, stroke, cv2.LINE_AA)
        cv2.arrowedLine(picture, middle.tolist(), tip.tolist(), YELLOW, stroke, cv2.LINE_AA, 0, 0.3)
        x, y = tip + (tip - middle) * 0.45
        draw_text(picture, "in", x - 0.6 * text_px(picture), y + 0.6 * text_px(picture), YELLOW)
        draw_text(picture, name, start[0], start[1] - stroke, YELLOW)


def draw_grid(picture: Pixels) -> None:
    """A line at each tenth of the picture, labelled as job files give coordinates."""
    rows, columns = picture.shape[:2]
    tenths = np.arange(1, 10) / 10
    xs, ys = np.rint(tenths * columns).astype(int), np.rint(tenths * rows).astype(int)
    for offset, shade in ((0, 255), (1, 0)):  # a light line beside a dark one shows on anything
        picture[:, xs + offset] = picture[:, xs + offset] // 2 + shade // 2
        picture[ys + offset] = picture[ys + offset] // 2 + shade // 2
    for tenth, x, y in zip(tenths, xs, ys, strict=True):
        draw_text(picture, f"x {tenth:.1f}", x, 0)
        draw_text(picture, f"y {tenth:.1f}", 0, y)


def _draw_area(picture: Pixels, area: Zone, name: str, colour: Colour, opacity: float) -> None:
    corners = _pixels(picture, area.points).astype(np.int32)
    filled = cv2.fillPoly(picture.copy(), [corners], colour)
    cv2.addWeighted(filled, opacity, picture, 1 - opacity, 0, dst=picture)
    cv2.polylines(picture, [corners], True, colour, _stroke_px(picture), cv2.LINE_AA)
    x, y = corners[0] + (corners.mean(axis=0) - corners[0]) * 0.6
    draw_text(picture, name, x, y, colour)


def _pixels(picture: Pixels, points: tuple[tuple[float, float], ...]) -> Integers:
    return np.asarray(np.rint(np.array(points) * picture.shape[1::-1]), np.int64)


def _stroke_px(picture: Pixels) -> int:
    return max(2, len(picture) // 360)


def _track_colour(track: int) -> Colour:
    # Steps of the golden ratio keep the hues of neighbouring ids far apart.
    red, green, blue = colorsys.hsv_to_rgb(track % 10_000 * 0.618 % 1, 0.7, 255)
    return round(blue), round(green), round(red)
