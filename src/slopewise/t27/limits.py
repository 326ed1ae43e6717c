"""Every bound on what a spec may ask for. docs/limits.md states them."""

FILE_BYTES = 1_000_000
IMPORTS = 64  # in one file
NESTING = 100  # of expressions, blocks, types, and constants defined by other constants
LITERAL_BITS = 256
CALL_DEPTH = 100

STEPS = 20_000_000  # for one check or one call; a step is about one operation
STEPS_PER_INPUT = 1_000  # more for each element passed in from Python, so that tables fit
FILE_STEPS = 3 * STEPS  # for all the checks of a file...
LATE_STEPS = 10_000  # ...after which each remaining check gets only this many

VALUE_CELLS = 2**20  # elements in one array or struct
STEPS_PER_CELL = 5  # making an element costs steps, which is what bounds a run's memory

TRACE_STEPS = 1_000
TRACE_VARIABLES = 24
SHOWN_CELLS = 32
