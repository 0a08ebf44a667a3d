"""Hou and Pang, "Multi-cue based crowd segmentation" (ICINCO 2011), one module for each step."""
