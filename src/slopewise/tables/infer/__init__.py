"""What a file does not state: its dialect, header, numbers, column types and rows of data."""
