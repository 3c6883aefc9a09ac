"""The Django app: studies, their participants, model runs and results."""
