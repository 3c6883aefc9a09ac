"""The two simulation experiments of Nguyen & Gonzalez (2021). Each has `Options`, `run` and `Result`."""
