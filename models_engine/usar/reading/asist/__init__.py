"""The logs of the ASIST programme's Study 2: one JSON message a line."""
