"""Fast paths. Each does what a plain path elsewhere does, and a test holds the two equal."""
