"""Verified patches: the finder's model proposes an edit, and the panel votes on its result."""
