"""Votes that are numbers or grades."""
