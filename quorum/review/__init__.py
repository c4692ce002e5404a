"""From a change and its evidence to a result. `pipeline.py` runs the stages in order."""
