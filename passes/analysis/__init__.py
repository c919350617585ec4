"""What the passes on instructions know of a kernel: its order, its bytes and its paths."""
