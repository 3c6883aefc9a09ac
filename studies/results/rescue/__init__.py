"""What only a search-and-rescue study exports."""
