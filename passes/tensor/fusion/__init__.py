"""Fusing row operators with each other, and into the matmul before them.

`chains` decides which row operators can share a kernel, `costs` whether that pays, and `splicing`
joins their regions. `rows` and `epilogues` are the passes.
"""

from ascend_dialect.errors import CompileError, unknown_name

FUSION_MODES = ("on", "off", "timed")


def checked_mode(fusion: str) -> str:
    if fusion not in FUSION_MODES:
        raise CompileError(unknown_name("fusion", fusion, FUSION_MODES))
    return fusion
