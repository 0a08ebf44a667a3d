"""One HTML file of counts, coverage and camera health, which works offline."""

from crowdseg_dist.analytics.report.page import report

__all__ = ["report"]
