"""Backgrounds, and the moving things in them that are not people."""

import cv2
import numpy as np

from crowdseg_dist.synthetic.paint import Image, Sprite, cloth_colour, muted_colour, smooth_noise


def random_scenery(rng: np.random.Generator, rows: int, columns: int) -> Image:
    """Ground, walls and clutter, as float BGR. It is anything from bare to crammed."""
    level = rng.uniform(50, 200)
    picture = np.empty((rows, columns, 3), np.uint8)
    picture[:] = muted_colour(rng, level)
    corner = np.array([columns, rows])
    for _ in range(rng.integers(0, 5)):
        points = (rng.uniform(-0.5, 1.5, (4, 2)) * corner).astype(np.int32)
        colour = muted_colour(rng, np.clip(rng.normal(level, 45), 15, 245), vivid=0.3)
        cv2.fillConvexPoly(picture, cv2.convexHull(points), colour.tolist(), cv2.LINE_AA)
    horizon = rng.uniform(0.2, 1.5)
    for _ in range(int(rng.random() ** 2 * rows * columns / 90)):
        _add_clutter(rng, picture, rng.random(2) * corner * (1, horizon))
    shading = smooth_noise(rng, picture.shape, 50) * rng.uniform(0, 0.2)
    shading += smooth_noise(rng, picture.shape, 7) * rng.uniform(0, 0.3) ** 2
    roughness = smooth_noise(rng, picture.shape, 60).clip(0.1) * rng.uniform(0, 0.45) ** 2
    shading += smooth_noise(rng, picture.shape, rng.uniform(1.5, 3)) * roughness
    return np.asarray(picture * np.exp(shading)[..., None], np.float32)


def _add_clutter(rng: np.random.Generator, picture: Image, where: Image) -> None:
    colour = muted_colour(rng, rng.uniform(5, 255), vivid=0.25).tolist()
    x, y = where.astype(int).tolist()
    width, height = np.exp(rng.uniform(0.3, (3.6, 4.2))).astype(int).tolist()
    kind = rng.random()
    if kind < 0.45:
        cv2.rectangle(picture, (x, y), (x + width, y - height), colour, -1 if kind < 0.35 else 1)
    elif kind < 0.65:
        axes = (width // 2 + 1, height // 3 + 1)
        cv2.ellipse(picture, (x, y), axes, rng.normal(0, 25), 0, 360, colour, -1, cv2.LINE_AA)
    elif kind < 0.85:
        end = (x + int(rng.normal(0, 40)), y + int(rng.normal(0, 25)))
        cv2.line(picture, (x, y), end, colour, int(rng.integers(1, 4)), cv2.LINE_AA)
    elif kind < 0.95:
        points = (where + rng.normal(0, (width / 2, height / 2), (5, 2))).astype(np.int32)
        cv2.fillPoly(picture, [points], colour, cv2.LINE_AA)
    else:
        write_digits(rng, picture, x, y)


def write_digits(rng: np.random.Generator, picture: Image, x: int, y: int) -> None:
    text = f"{rng.integers(24):02}:{rng.integers(60):02}:{rng.integers(60):02}"
    level = float(rng.choice([10, 245]))
    cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.9), [level] * 3)


def draw_car(rng: np.random.Generator) -> Sprite:
    """A car or van, about as high as a person, from the side, the front or between."""
    rows, columns = 96, int(rng.uniform(105, 290))
    canvas = np.zeros((rows, columns, 4), np.uint8)
    paint = cloth_colour(rng, dark=0.3)
    belt, nose, tail = rng.uniform(0.38, 0.5), rng.uniform(0.1, 0.33), rng.uniform(0.75, 0.97)

    def fill(points: list[tuple[float, float]], colour: Image) -> None:
        corners = (np.array(points) * (columns, rows)).astype(np.int32)
        cv2.fillPoly(canvas, [corners], (*colour.tolist(), 255))

    roof = [(nose - 0.1, belt), (nose + 0.05, 0), (tail - 0.05, 0), (tail + 0.03, belt)]
    fill([(0, 0.85), (0.01, belt + 0.08), *roof, (1, belt + 0.05), (1, 0.85)], paint)
    glass = np.full(3, rng.uniform(15, 120))
    fill([(nose - 0.04, belt), (nose + 0.07, 0.1), (tail - 0.08, 0.1), (tail - 0.03, belt)], glass)
    if columns > 160:
        fill([(0.54, 0.05), (0.57, 0.05), (0.57, belt), (0.54, belt)], paint * 0.8)
    for share in (0.19, 0.8):
        hub, radius = (int(share * columns), 78), min(18, columns // 11)
        cv2.ellipse(canvas, hub, (radius, 18), 0, 0, 360, (18, 18, 18, 255), -1)
        cv2.circle(canvas, hub, radius // 2, (130, 130, 130, 255), -1)
    return _shaded(rng, canvas)


def draw_object(rng: np.random.Generator) -> Sprite:
    """A heap of shapes: a trolley, a door, an animal, a sign or a bush, for all one can tell."""
    rows, columns = 80, int(np.exp(rng.uniform(2.6, 4.9)))
    canvas = np.zeros((rows, columns, 4), np.uint8)
    corner = np.array([columns, rows])
    for index in range(rng.integers(1, 7)):
        colour = (*cloth_colour(rng, dark=0.35).tolist(), 255)
        start, stop = (rng.random((2, 2)) * corner).astype(int).tolist()
        if index == 0:
            start, stop = [0, 0], [columns, rows]
        kind = rng.random()
        if kind < 0.35:
            cv2.rectangle(canvas, start, stop, colour, -1 if kind < 0.28 else 3)
        elif kind < 0.6:
            centre, axes = np.add(start, stop) // 2, np.abs(np.subtract(start, stop)) // 2
            cv2.ellipse(canvas, centre.tolist(), axes.tolist(), 0, 0, 360, colour, -1)
        elif kind < 0.75:
            cv2.line(canvas, start, stop, colour, int(rng.integers(2, 8)))
        else:
            cv2.fillPoly(canvas, [(rng.random((6, 2)) * corner).astype(np.int32)], colour)
    return _shaded(rng, canvas)


def _shaded(rng: np.random.Generator, canvas: Image) -> Sprite:
    shading = np.exp(smooth_noise(rng, canvas.shape, rng.uniform(4, 30)) * rng.uniform(0, 0.25))
    canvas[..., :3] = (canvas[..., :3] * shading[..., None]).clip(0, 255)
    return Sprite(canvas)
