"""One op for each hardware instruction."""
