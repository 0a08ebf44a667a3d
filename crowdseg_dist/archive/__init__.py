"""Keys to cameras and times, and what is left to do."""
