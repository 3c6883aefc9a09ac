"""Missions from users' files: ASIST logs, tables, transcripts and maps."""
