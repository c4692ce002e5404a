"""Stage 2: the finder reads each part, and its proposals become claims on the change."""
