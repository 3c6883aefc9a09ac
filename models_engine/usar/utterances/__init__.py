"""Finding marker talk and map talk in speech. Only `network` imports torch."""
