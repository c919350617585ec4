"""Fitting the timing model to published timings, and measuring its error. See docs/timing.md."""
