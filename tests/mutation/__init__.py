"""Break correct kernels in small ways, and see that the checker reports each one that matters."""
