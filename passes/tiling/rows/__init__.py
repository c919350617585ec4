"""Tiling `ascend.map`, and so every row operator.

`grid` shares the domain between the cores. Within a core, `schedule` orders the region's values
and gives them buffers, `pieces` chooses how much of the domain fits in UB at once, `expansion`
emits the loops and copies, and `vectors` the instructions.
"""
