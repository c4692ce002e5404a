"""What a model sees of a change. `gather.py` puts it together."""
