"""Rewrites of operators on tensors."""
