"""The weft program that a model becomes."""
