"""The pages for one person."""
