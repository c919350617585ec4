"""From a file to a verified module."""
