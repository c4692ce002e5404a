"""Reviews real commits with a scripted model, to find what crashes, turns red or costs too much."""
