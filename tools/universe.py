"""What stock `xdsl-opt` sees of this package. Nothing is imported until it is asked for."""

from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import Universe
from xdsl.utils.target import Target

from ascend_dialect.lowering.pipeline import PASSES, LowerPass, pass_named
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.reader.roles import make_roles_explicit

__all__ = ["UNIVERSE"]


def _dialect() -> Dialect:
    return ASCEND


def _standalone(name: str) -> type[ModulePass]:
    """A pass that may be the first to see a module, which xDSL's parser read and not ours."""
    kind = pass_named(name)

    def apply(self: ModulePass, ctx: Context, op: ModuleOp) -> None:
        make_roles_explicit(op)
        kind.apply(self, ctx, op)

    members = {"apply": apply, "__doc__": kind.__doc__, "__module__": kind.__module__}
    return type(kind.__name__, (kind,), members)


def _generalize() -> type[ModulePass]:
    from ascend_dialect.passes.generalize import GeneralizePass

    return GeneralizePass


def _abi() -> type[Target]:
    from ascend_dialect.lowering.contracts import AbiTarget

    return AbiTarget


def _ascendc() -> type[Target]:
    from ascend_dialect.lowering.ascendc import AscendCTarget

    return AscendCTarget


def _hivm() -> type[Target]:
    from ascend_dialect.lowering.hivm import HivmTarget

    return HivmTarget


UNIVERSE = Universe(
    all_dialects={ASCEND.name: _dialect},
    all_passes={
        LowerPass.name: lambda: LowerPass,
        **{name: partial(_standalone, name) for name in PASSES},
        "ascend-generalize": _generalize,
    },
    all_targets={"abi": _abi, "ascendc": _ascendc, "hivm": _hivm},
)
