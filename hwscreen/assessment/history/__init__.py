"""One person's visits over time."""
