"""Queues, as Ascend C programmers write them."""
