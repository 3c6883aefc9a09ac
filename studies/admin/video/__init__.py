"""The pages for recordings and clips."""
