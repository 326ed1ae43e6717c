"""The engine's codes and numbers, as sentences and plots."""
