"""Search and rescue: missions, the simulator, and the models of Li et al. (2021)."""
