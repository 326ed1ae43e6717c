"""The scenes that the stages of the gradient-descent lesson have instead of its full figure."""
