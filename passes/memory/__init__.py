"""Giving tensors their buffers, and buffers their addresses."""
