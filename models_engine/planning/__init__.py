"""Before paying for a study, and after: choosing stimuli, computing power, and fitting the models."""
