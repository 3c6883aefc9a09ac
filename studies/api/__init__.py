"""The participant API, which the player and simulated participants use, and the researchers' API."""
