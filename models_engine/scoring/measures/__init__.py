"""The statistics. Shapes: n responses, P participants, I items, b resamples."""
