"""Losses and gradient descent that explain themselves."""
