"""The three commands and the xDSL plugin entry: thin shells over the library."""
