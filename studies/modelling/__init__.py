"""Putting the questions to the models."""
