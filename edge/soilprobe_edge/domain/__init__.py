"""Depths, cores, positions, units, flags and profiles: plain values that know nothing of files or the log."""
