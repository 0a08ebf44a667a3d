"""A job's settings: the same for flags, TOML files and Python."""

from crowdseg_dist.settings.files import load_job, load_settings
from crowdseg_dist.settings.models import CameraSettings, Job, Settings

__all__ = ["CameraSettings", "Job", "Settings", "load_job", "load_settings"]
