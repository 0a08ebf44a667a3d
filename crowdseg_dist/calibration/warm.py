"""Compiles every kernel and keeps it on disk, so that a new worker does not have to.

python -m crowdseg_dist.calibration.warm
"""

from dataclasses import replace

import numpy as np

from crowdseg_dist.method.background import find_scenes
from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.compiled import use_one_thread
from crowdseg_dist.method.detection import Detector
from crowdseg_dist.method.frames import SECOND_US, Span
from crowdseg_dist.method.glimpses import Glimpse
from crowdseg_dist.method.learning import Lesson, loss_gradients
from crowdseg_dist.method.observations import observe
from crowdseg_dist.method.options import Options
from crowdseg_dist.method.paper.segmentation import segment
from crowdseg_dist.method.pyramid import pyramid
from crowdseg_dist.method.stitch import stitch
from crowdseg_dist.method.views import Planes, View
from crowdseg_dist.synthetic.street import Street


def warm() -> None:
    use_one_thread()
    street, shape = Street(seed=0, seconds=2, people=6), (240, 320)
    model = street.model()
    images = [Planes.from_bgr(frame) for frame in street.frames()]
    empty = Planes.from_bgr(street.empty)
    times = [number * SECOND_US // 10 for number in range(len(images))]

    detector = Detector(model.weights, model.size, pyramid(model.size, *shape), shape, None)
    glimpses = [
        Glimpse(time, False, *shape[::-1], image, image.luma)
        for time, image in zip(times, images, strict=True)
    ]
    stitch([observe(glimpses, find_scenes([empty] * 3, detector), detector, 1)], Options())

    boxes = street.truth(0)[1]
    lesson = Lesson(Layer(images[0], empty, empty.luma), boxes, np.zeros(len(boxes), np.bool_))
    loss_gradients(model.weights, [lesson, replace(lesson, askew=True)])

    views = [View(time, False, image, empty) for time, image in zip(times, images, strict=True)]
    list(segment(views, Span(0, SECOND_US), model.codebook, model.size, "paper"))


if __name__ == "__main__":
    warm()
