"""Where to core."""
