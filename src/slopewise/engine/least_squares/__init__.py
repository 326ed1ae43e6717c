"""Squared error on a linear model: the summary of the rows, its scalings and its optimum."""
