"""Stage 4: a blocking finding is heard again, with the code that a comment points to."""
