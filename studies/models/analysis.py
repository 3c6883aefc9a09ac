"""Fits and power plans."""
