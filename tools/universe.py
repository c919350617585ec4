"""What stock `xdsl-opt` sees of this package. Nothing is imported until it is asked for."""

from functools import partial

from xdsl.ir import Dialect
from xdsl.universe import Universe
from xdsl.utils.target import Target

from ascend_dialect.lowering.pipeline import PASSES, LowerPass, pass_named
from ascend_dialect.ops.dialect import ASCEND

__all__ = ["UNIVERSE"]


def _dialect() -> Dialect:
    return ASCEND


def _abi() -> type[Target]:
    from ascend_dialect.lowering.contracts import AbiTarget

    return AbiTarget


def _hivm() -> type[Target]:
    from ascend_dialect.lowering.hivm import HivmTarget

    return HivmTarget


UNIVERSE = Universe(
    all_dialects={ASCEND.name: _dialect},
    all_passes={
        LowerPass.name: lambda: LowerPass,
        **{name: partial(pass_named, name) for name in PASSES},
    },
    all_targets={"abi": _abi, "hivm": _hivm},
)
