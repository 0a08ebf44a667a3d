"""The method applied to a camera's timeline, one block or clip at a time."""
