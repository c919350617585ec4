"""What a function takes and returns, at every stage."""
