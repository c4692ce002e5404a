"""Findings between runs: what is saved, and how it is followed into the next commit."""
