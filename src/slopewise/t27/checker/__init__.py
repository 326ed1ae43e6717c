"""From the syntax tree to the typed tree.

`modules` finds what a name means, `expressions` and `statements` give each node its type, and
`conversions` holds the rules by which types meet.
"""
