"""Three theory-of-mind scales of four items each. The items are original and have not been validated."""
