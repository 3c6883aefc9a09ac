"""Recordings, from which clips are cut."""
