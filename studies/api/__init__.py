"""The participant API, which the player and simulated participants both use."""
