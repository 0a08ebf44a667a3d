"""Accuracy on the labelled sets in CROWDSEG_DATASETS, through the functions that a run calls.

    python -m benchmarks.accuracy [methods] [copies] [ablation]

Labels come from 20 frames of each video's first third, and the rest is scored.
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np

from benchmarks.copies import COPIES, SETS, copy_of, original
from crowdseg_dist.analytics.labels import People
from crowdseg_dist.analytics.scoring import score
from crowdseg_dist.calibration.builtin import builtin_model
from crowdseg_dist.calibration.training import train_model
from crowdseg_dist.calibration.views import update_models
from crowdseg_dist.calibration.warm import warm
from crowdseg_dist.counting.blocks import blocks
from crowdseg_dist.counting.clips import count_clip
from crowdseg_dist.method import background, detection, observations, paths, stitch, tracking
from crowdseg_dist.method.cells import Layer
from crowdseg_dist.method.frames import HOUR_US, Span
from crowdseg_dist.method.options import Options
from crowdseg_dist.video.single import open_video

HOUR = Span(0, HOUR_US)
COLUMNS = ("mean F1", "count error", "dense MAE", "crossings wrong", "IDF1", "ms a frame")


@cache
def self_calibrated(path):
    started = time.process_time()
    (dated,) = update_models(open_video(path), HOUR, [], Options())
    print(f"<!-- calibrated {path} in {time.process_time() - started:.0f} s of CPU -->")
    return dated.model


def no_labels(footage):
    return self_calibrated(footage.video)


def twenty_labels(footage):
    video = open_video(footage.video)
    times = video.frame_times(HOUR)
    frames = np.linspace(0, footage.first_test_frame - 1, 20).round().astype(int)
    chosen = {int(times[frame]): footage.truth[frame] for frame in frames}
    boxes = {time_us: labels.boxes for time_us, labels in chosen.items()}
    return train_model(
        video, boxes, {time_us: labels.ignored for time_us, labels in chosen.items()}
    )


def measure(footage, model, method):
    video, options = open_video(footage.video), Options(method)
    started = time.process_time()
    seen = [count_clip(video, b, model, options, None).observations for b in blocks(video, HOUR)]
    people = stitch.stitch(seen, options)
    frame_ms = 1000 * (time.process_time() - started) / len(people.status)
    cuts = people.offsets[1:-1]
    found = list(map(People, np.split(people.boxes, cuts), np.split(people.tracks, cuts)))
    scored = slice(footage.first_test_frame, None)
    return score(found[scored], footage.truth[scored], footage.width, footage.height), frame_ms


def print_header(title):
    print(f"\n| {' | '.join([title, *SETS, *COLUMNS])} |")
    print("|---" * (1 + len(SETS) + len(COLUMNS)) + "|")


def print_row(name, sets, models, method="extended"):
    scores, costs = zip(*map(measure, sets, models, [method] * len(sets)), strict=True)
    wrong = sum(s.crossings_wrong for s in scores) / sum(s.true_crossings for s in scores)
    cells = [
        *(f"{s.f1:.3f}" for s in scores),
        f"{fmean(s.f1 for s in scores):.3f}",
        f"{fmean(s.count_mae / s.true_mean_count for s in scores):.1%}",
        f"{scores[SETS.index('pets-s1l1')].count_mae:.2f}",
        f"{wrong:.1%}",
        f"{fmean(s.idf1 for s in scores):.3f}",
        f"{fmean(costs):.2f}",
    ]
    print(f"| {' | '.join([name, *cells])} |", flush=True)


def methods(folders, _):
    sets = [original(folder) for folder in folders]
    trained, calibrated = ([make(one) for one in sets] for make in (twenty_labels, no_labels))
    print_header("Method")
    for method in ("shape", "coherent", "paper", "extended"):
        print_row(f"`{method}`, 20 labels", sets, trained, method)
    for method in ("paper", "extended"):
        print_row(f"`{method}`, no labels", sets, calibrated, method)


def copies(folders, cache_folder):
    print_header("Copy, no labels")
    for kind in COPIES:
        sets = [copy_of(folder, kind, cache_folder) for folder in folders]
        print_row(kind, sets, [no_labels(one) for one in sets])


def ablation(folders, _):
    sets = [original(folder) for folder in folders]
    models = [no_labels(one) for one in sets]
    builtin = builtin_model()
    print_header("Without")
    print_row("nothing", sets, models)
    print_row("learning", sets, [replace(model, weights=builtin.weights) for model in models])
    print_row("size by position", sets, [replace(model, size=builtin.size) for model in models])
    print_row("any calibration", sets, [builtin] * len(sets))

    def motionless(image, behind, _):
        return Layer(image, behind, image.luma)

    def colourless(sightings, real=tracking.track):
        rows = sightings.rows.copy()
        rows[:, tracking.COLOUR :] = 0
        return real(replace(sightings, rows=rows))

    def unbridged(*_):
        return np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int64)

    removals = {
        "people left out of the background": [
            (background, "_without_people", lambda samples, _: background._median_planes(samples))
        ],
        "the previous look": [(observations, "Layer", motionless)],
        "explaining away": [(detection, "_explain_away", lambda _, scores: scores)],
        "colour in tracking": [(stitch, "track", colourless)],
        "bridging occlusions": [(tracking, "_bridges", unbridged)],
        "dropping flickers": [(paths, "CONFIRMING_S", -np.inf)],
        "carrying on behind others": [(paths, "HIDDEN_S", 0)],
    }
    for name, patches in removals.items():
        with ExitStack() as stack:
            for target in patches:
                stack.enter_context(patch.object(*target))
            print_row(name, sets, models)


def main():
    tables = {table.__name__: table for table in (methods, copies, ablation)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tables", nargs="*", metavar="|".join(tables))
    parser.add_argument("--cache", type=Path, help="a folder to keep the altered copies in")
    arguments = parser.parse_args()
    folders = [Path(os.environ["CROWDSEG_DATASETS"], name) for name in SETS]
    warm()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.tables or tables:
            tables[name](folders, arguments.cache or Path(scratch))


if __name__ == "__main__":
    main()
