"""What a module says about itself: its chip, its cores and its format."""

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, StringAttr, i64
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import DEFAULT_CHIP, Chip, get_chip

CHIP = "ascend.chip"
CORES = "ascend.cores"
FORMAT = "ascend.format"
"""Set on leaving the `ops` stage, from when the chip is fixed."""
FORMAT_VERSION = 2


def chip_of(op: Operation) -> Chip:
    """The chip of the module that holds `op`."""
    module = op
    while (parent := module.parent_op()) is not None:
        module = parent
    name, cores = module.attributes.get(CHIP), module.attributes.get(CORES)
    if name is not None and not isinstance(name, StringAttr):
        raise CompileError(f'{CHIP} must be a string such as "910B1", but it is {name}', module)
    if cores is not None and not isa(cores, IntegerAttr):
        raise CompileError(f"{CORES} must be an integer, but it is {cores}", module)
    try:
        return get_chip(
            DEFAULT_CHIP if name is None else name.data, None if cores is None else cores.value.data
        )
    except CompileError as error:
        raise CompileError(error.message, module) from None


def set_chip(module: ModuleOp, name: str | None = None, cores: int | None = None) -> None:
    """Apply the `chip` and `cores` options, which cannot change a module once it is lowered."""
    old = chip_of(module)
    kept_cores = old.cores if CORES in module.attributes else None
    new = get_chip(old.name if name is None else str(name), kept_cores if cores is None else cores)
    if FORMAT in module.attributes and (new.name, new.cores) != (old.name, old.cores):
        raise CompileError(
            f"this module was lowered for {old.name} with {old.cores} cores, "
            f"not for {new.name} with {new.cores}",
            module,
            ["lower the module at the ops stage instead"],
        )
    if name is not None:
        module.attributes[CHIP] = StringAttr(new.name)
    if cores is not None:
        module.attributes[CORES] = IntegerAttr(cores, i64)


def fix_chip(module: ModuleOp) -> None:
    """Record the chip for good, because what follows depends on it."""
    module.attributes[CHIP] = StringAttr(chip_of(module).name)
    module.attributes[FORMAT] = IntegerAttr(FORMAT_VERSION, i64)


def has_first_format(op: Operation) -> bool:
    """Whether the module that holds `op` has format 1, and so has yet to be migrated."""
    module = op.get_toplevel_object()
    version = module.attributes.get(FORMAT) if isinstance(module, ModuleOp) else None
    return isa(version, IntegerAttr) and version.value.data == 1


def require_since_first_format(op: Operation, condition: bool, message: str) -> None:
    """A rule that format 1 lacked, and that its migration makes a module keep."""
    if not condition and not has_first_format(op):
        note = f"a module that is marked `{FORMAT} = 1` has this rewritten where that is possible"
        raise CompileError(f"{op.name}: {message}", op, [note])


def check_format(module: ModuleOp) -> None:
    version = module.attributes.get(FORMAT)
    if version is None or (isa(version, IntegerAttr) and 1 <= version.value.data <= FORMAT_VERSION):
        return
    found = version.value.data if isa(version, IntegerAttr) else version
    message = f"this file has format {found}, but this release reads up to {FORMAT_VERSION}"
    raise CompileError(message, module, ["upgrade ascend-dialect"])
