"""Making a study: presets, drafts and publishing."""
