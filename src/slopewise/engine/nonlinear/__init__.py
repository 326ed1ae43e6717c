"""All that is particular to a formula: its objective, its solver and search, and its diagnosis."""
