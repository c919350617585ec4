"""The parts of a `Plot`. Only these import matplotlib as they load."""
