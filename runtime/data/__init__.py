"""Arrays, the files that hold them, and how they bind to a call."""
