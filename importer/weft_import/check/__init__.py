"""Builds imported models, runs them, and compares their results."""
