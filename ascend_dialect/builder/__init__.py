"""Reading and building IR in terms of `Index` expressions."""
