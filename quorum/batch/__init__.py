"""Runs many reviews under one config, for `quorum bench` and `quorum replay`."""
