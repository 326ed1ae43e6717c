"""How far a fitted model can be trusted: standard errors, held-out error, and checks of it."""
