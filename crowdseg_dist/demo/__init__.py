"""A small rendered archive with known truth, counted by the real job."""
