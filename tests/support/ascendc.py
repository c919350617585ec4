"""Small Ascend C files for tests."""

from ascend_dialect.frontends import AscendC

HEAD = '#include "kernel_operator.h"\nusing namespace AscendC;\n'

TENSORS = """\
GlobalTensor<float> xGm, yGm; xGm.SetGlobalBuffer((__gm__ float*)x); \
yGm.SetGlobalBuffer((__gm__ float*)y);"""


def source_of(folder, text, name="k.cpp", **options):
    path = folder / name
    path.write_text(HEAD + text, "utf-8")
    return AscendC(path, **options)


def kernel_of(folder, body, kind="__vector__", before="", **options):
    """The kernel `k(x, y)`, in which `xGm` and `yGm` are tensors of floats."""
    text = f"{before}\n__global__ {kind} void k(GM_ADDR x, GM_ADDR y) {{\n{TENSORS}\n{body}\n}}\n"
    return source_of(folder, text, **options)


def marked_line(path, mark="// here"):
    lines = path.read_text("utf-8", "replace").splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if mark in line)
    return number
