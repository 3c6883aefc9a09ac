"""A language model as an observer: what it is sent, how its replies are read, and the client."""
