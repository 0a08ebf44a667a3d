"""Counts, crossings, evaluation and reports."""
