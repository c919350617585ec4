"""Whole operators, on tensors or on buffers."""
