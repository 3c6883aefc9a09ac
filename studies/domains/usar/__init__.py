"""Urban search and rescue. It builds on the domain `media`, for recordings and clips."""
