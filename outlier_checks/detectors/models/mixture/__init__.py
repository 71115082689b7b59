"""The Gaussian mixture method, and its fit by expectation-maximisation."""
