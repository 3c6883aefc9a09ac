"""The pages for search-and-rescue missions and their models."""
