"""From files and frames to checked, aligned arrays."""
