"""Count people in archives of fixed-camera video.

    import crowdseg_dist as crowdseg

    crowdseg.run(crowdseg.Job(source="s3://recordings", output="out", layout="frigate"))
    table = crowdseg.counts("out", every="15min")

Each name is imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crowdseg_dist.analytics.audit import Audit, draw_audit, score_audit
    from crowdseg_dist.analytics.counts import counts
    from crowdseg_dist.analytics.evaluation import Evaluation, evaluate
    from crowdseg_dist.analytics.export import export_mot
    from crowdseg_dist.analytics.kept import read_counts, refresh_counts
    from crowdseg_dist.analytics.labels import LabelOptions
    from crowdseg_dist.analytics.report import report
    from crowdseg_dist.archive.forecast import Plan, plan
    from crowdseg_dist.archive.purging import PurgedCamera, purge
    from crowdseg_dist.calibration.labelled import train
    from crowdseg_dist.drawing.render import render_frame, render_stages, render_video
    from crowdseg_dist.engine.running import run
    from crowdseg_dist.engine.submit import Cluster, ClusterJob, submit
    from crowdseg_dist.errors import CrowdsegError, UsageError
    from crowdseg_dist.intervals import CountsSettings
    from crowdseg_dist.regions import Line, Regions, Zone
    from crowdseg_dist.results.reading import frames_dataset, read_detections, read_frames
    from crowdseg_dist.results.runs import RunSummary
    from crowdseg_dist.results.status import Status, status
    from crowdseg_dist.settings import CameraSettings, Job, Settings, load_job, load_settings

__version__ = "0.1.0"

__all__ = [
    "Audit",
    "CameraSettings",
    "Cluster",
    "ClusterJob",
    "CountsSettings",
    "CrowdsegError",
    "Evaluation",
    "Job",
    "LabelOptions",
    "Line",
    "Plan",
    "PurgedCamera",
    "Regions",
    "RunSummary",
    "Settings",
    "Status",
    "UsageError",
    "Zone",
    "counts",
    "draw_audit",
    "evaluate",
    "export_mot",
    "frames_dataset",
    "load_job",
    "load_settings",
    "plan",
    "purge",
    "read_counts",
    "read_detections",
    "read_frames",
    "refresh_counts",
    "render_frame",
    "render_stages",
    "render_video",
    "report",
    "run",
    "score_audit",
    "status",
    "submit",
    "train",
]

_NAMES_BY_MODULE = {
    "analytics.audit": ["Audit", "draw_audit", "score_audit"],
    "analytics.counts": ["counts"],
    "analytics.evaluation": ["Evaluation", "evaluate"],
    "analytics.export": ["export_mot"],
    "analytics.kept": ["read_counts", "refresh_counts"],
    "analytics.labels": ["LabelOptions"],
    "analytics.report": ["report"],
    "archive.forecast": ["Plan", "plan"],
    "archive.purging": ["PurgedCamera", "purge"],
    "calibration.labelled": ["train"],
    "drawing.render": ["render_frame", "render_stages", "render_video"],
    "engine.running": ["run"],
    "engine.submit": ["Cluster", "ClusterJob", "submit"],
    "errors": ["CrowdsegError", "UsageError"],
    "intervals": ["CountsSettings"],
    "regions": ["Line", "Regions", "Zone"],
    "results.reading": ["frames_dataset", "read_detections", "read_frames"],
    "results.runs": ["RunSummary"],
    "results.status": ["Status", "status"],
    "settings": ["CameraSettings", "Job", "Settings", "load_job", "load_settings"],
}

if not TYPE_CHECKING:  # or type checkers would accept any misspelt name

    def __getattr__(name):
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
