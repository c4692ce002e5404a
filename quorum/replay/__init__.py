"""Shows what the gate would have done with the changes that a branch has taken in."""
