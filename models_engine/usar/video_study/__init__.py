"""Missions as people watch them: where the video stops, what is shown, and what is asked."""
