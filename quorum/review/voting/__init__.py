"""Stage 3: claims are folded into flaws, and the panel votes on each."""
