"""Recognizes what exporters write out in small steps."""
