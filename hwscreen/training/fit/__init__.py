"""Searching, fitting and saving norms and models."""
