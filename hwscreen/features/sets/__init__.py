"""The feature sets. Each module declares its features when it is imported."""
