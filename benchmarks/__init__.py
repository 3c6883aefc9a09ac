"""Scripts that measure speed, memory and statistical behaviour. Each says how to run it."""
