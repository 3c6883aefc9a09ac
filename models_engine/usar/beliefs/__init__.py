"""Inferring from action counts which legend each rescuer is using. Only `network` imports torch."""
