"""From text to a syntax tree: `tokens`, then `outline`, which hands each piece to `parser`."""
