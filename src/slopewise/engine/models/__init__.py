"""Models: predictions from parameters, and the objectives that a loss makes of them."""
