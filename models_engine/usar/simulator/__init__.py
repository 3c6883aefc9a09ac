"""Simulated teams, whose beliefs are known. Their logs are in the ASIST format, and say that they are simulated."""
