"""Count a small rendered archive, and show the counts beside the truth."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        default=".",
        metavar="FOLDER",
        help="where to make a new crowdseg-demo folder (default: here)",
    )


def execute(arguments: argparse.Namespace) -> int:
    from crowdseg_dist.cli.wording import table
    from crowdseg_dist.demo.running import demo

    done = demo(arguments.folder)
    rows = [
        (row.camera, row.measure, _rounded(row.counted), _rounded(row.true))
        for row in done.comparisons
    ]
    print(f"\n{table(('camera', 'measure', 'counted', 'true'), rows)}\n")

    command = _as_typed()
    job, results, video, boxes = (
        shlex.quote(str(path))
        for path in (done.job, done.results, done.video, done.job.with_name("boxes.mp4"))
    )
    files = str(Path(done.results, "frames", "**", "*.parquet")).replace("'", "''")
    print(
        "The results are plain Parquet, with a row for each frame. A query to try in DuckDB:\n"
        f"  SELECT camera, avg(count), max(count) FROM '{files}' GROUP BY camera;\n\n"
        "Commands to try:\n"
        f"  {command} counts {results} --job {job} --every 30s\n"
        f"  {command} status {results}\n"
        f"  {command} render {video} --results {results} --out {boxes}\n\n"
        f"Open the report in a browser: {done.report}"
    )
    return 0


def _as_typed() -> str:
    """How to call this installation of crowdseg from the user's shell."""
    script = Path(sys.executable).with_name("crowdseg")
    if not script.exists():
        return f"{shlex.quote(sys.executable)} -m crowdseg_dist"
    if shutil.which("crowdseg") == str(script):
        return "crowdseg"
    return shlex.quote(str(script).removeprefix(f"{Path.cwd()}/"))


def _rounded(value: float | None) -> float | str:
    return "-" if value is None else round(value, 2)
