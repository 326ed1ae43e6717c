"""Methods that choose their own steps."""
