"""How often does an audit's 95% interval hold the true mean, on real results?

    python benchmarks/audit.py DATASET OUTPUT [DATASET OUTPUT ...] [--frames 100]

DATASET is a folder with MOTChallenge truth in gt.txt, and OUTPUT a run on its video. The truth
stands in for the person who fills in the sheet.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa

from crowdseg_dist.analytics.estimate import estimate
from crowdseg_dist.analytics.sampling import countable_frames, sample_frames
from crowdseg_dist.results.selection import ALL_TIME, open_output, select

AUDITS = 1000


def simulate(dataset, output, size):
    [camera] = select(open_output(output))
    frames = pa.concat_tables(countable_frames(camera, ALL_TIME))
    labels = np.loadtxt(dataset / "gt.txt", delimiter=",")
    numbers = frames["frame"].to_numpy()
    people = labels[labels[:, 6] == 1, 0].astype(int) - 1
    true = np.bincount(people, minlength=numbers.max() + 1)[numbers]
    frames = frames.append_column("error", pa.array(frames["count"].to_numpy() - true))
    true_mean = np.average(true, weights=frames["duration_s"])
    audits = []
    for seed in range(AUDITS):
        sample = sample_frames([frames], size, np.random.default_rng(seed))
        columns = (sample.frames[name].to_numpy() for name in ("error", "duration_s", "chance"))
        audits.append(estimate(sample.mean_count, *columns))
    held = np.mean([audit.low <= true_mean <= audit.high for audit in audits])
    margin = np.mean([audit.high - audit.low for audit in audits]) / 2
    print(
        f"| {dataset.name} | {size} of {len(frames)} | {true_mean:.2f} | "
        f"{audits[0].counted_mean:.2f} | {margin:.2f} | {held:.1%} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", nargs="+", type=Path, metavar="DATASET OUTPUT")
    parser.add_argument("--frames", type=int, default=100, help="in each audit")
    arguments = parser.parse_args()
    print(
        "| Footage | Frames | True mean | Counted | Margin | Interval holds |\n" + "|---" * 6 + "|"
    )
    for dataset, output in zip(arguments.pairs[::2], arguments.pairs[1::2], strict=True):
        simulate(dataset, output, arguments.frames)


if __name__ == "__main__":
    main()
