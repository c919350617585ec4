"""Turning IR into Python: control flow, `arith`, and the dialects of the `loops` stage."""
