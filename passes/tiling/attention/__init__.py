"""Tiling `ascend.attention`: an online softmax between two products on the cube.

A *task* is a tile of queries with all the keys that they see, and a *step* is a task's work on one
tile of those keys. `grid.py` deals tasks to the cores, and `pipeline.py` takes a core through its
steps: the products are in `products.py`, and the vector cores' share in `softmax.py` and
`masks.py`. `blocking.py` has the sizes that all of them agree on.
"""
