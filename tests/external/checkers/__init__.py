"""Engines that run a module through the outside tools. `python -m checkers` compares results."""
