"""The only importer of PyAV: clips to timed frames."""
