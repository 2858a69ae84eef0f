"""Fitting image models. This needs the extra `vision`."""
