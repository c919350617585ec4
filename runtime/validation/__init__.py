"""Judging what a function returns."""
