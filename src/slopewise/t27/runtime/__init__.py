"""From the typed tree to closures, and the state that they run on.

`expressions` and `statements` turn each node into a function of the frame, once. `tracing` does
the same with a recorder woven in, and `host` carries values to and from Python.
"""
