"""Turns the program into a header and arrays."""
