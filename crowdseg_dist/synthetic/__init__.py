"""Rendered walking figures with known truth."""
