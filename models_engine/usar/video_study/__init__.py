"""Missions as people watch them: decision points, segments, questions and truths."""
