"""Running IR as generated Python: control flow, arithmetic, and the ops of the `loops` stage.

`semantics` says what each arithmetic op computes. `compiler` turns a function into Python source,
with `arithmetic` for single ops and plug-ins, such as `lowered`, for everything else.
"""
