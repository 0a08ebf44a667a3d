"""Pictures of results, of the paper's stages, and of a camera's zones and lines."""
