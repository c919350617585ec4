"""Runs an msOpGen project: its host code plans each call, and then its kernel is launched."""
