"""Count people in archives of fixed-camera video."""
