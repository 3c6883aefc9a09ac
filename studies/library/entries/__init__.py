"""A module for each source. The `.sha256` file beside it lists the authors' files, which are not in the project."""
