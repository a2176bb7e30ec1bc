"""Matching pictures of one surface, and placing them on one sheet."""
