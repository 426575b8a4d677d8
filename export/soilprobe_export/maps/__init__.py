"""Surfaces, zones and rates."""
