"""Video: reading users’ recordings, and cutting clips from them. Only `clip` is needed to hold a design."""
