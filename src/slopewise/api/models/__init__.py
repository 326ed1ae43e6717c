"""The kinds of fitted model, one to a file."""
