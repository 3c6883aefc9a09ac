"""A study's own pages. `model_admin` has their routes."""
