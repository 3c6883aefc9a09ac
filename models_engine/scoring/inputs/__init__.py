"""Reads and checks the tables of responses and predictions, and aligns them as arrays."""
