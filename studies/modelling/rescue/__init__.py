"""Search-and-rescue missions, and the models that are trained on them."""
