"""A mission drawn from above, frame by frame."""
