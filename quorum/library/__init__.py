"""The review as a function: wires models, the answer cache and the history to the pipeline."""
