"""Estimating the parameters of any observer that declares `fitted_parameters`, by running it as it is."""
