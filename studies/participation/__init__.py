"""A participant's way through a study: entry, assignment, answers and the end."""
