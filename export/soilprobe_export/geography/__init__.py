"""Boundaries, rasters and coordinate systems."""
