"""Stage 1: what the finder is to read, in which parts, and the leads that come with it."""
