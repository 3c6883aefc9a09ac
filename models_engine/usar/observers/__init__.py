"""The search-and-rescue models as observers. Each imports torch only when it first predicts."""
