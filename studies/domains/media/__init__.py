"""Studies of a lab's own pictures, sounds and videos, and the clips that are cut from its recordings."""
