"""Losses, optimisers, descent and diagnosis: arrays in, codes and numbers out."""
