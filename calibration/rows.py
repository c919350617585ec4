"""Which of our kernels stands for each published row.

What a row leaves out is filled in by the fixed rules here, never by trying what fits best.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import permutations
from math import prod
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ascend_dialect import parse
from ascend_dialect.core.index import ceil_div, round_up
from ascend_dialect.hardware.chips import Chip, Space, get_chip
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.passes.sync import InsertSyncPass
from ascend_dialect.reader.context import make_context
from calibration import kernels

TIMINGS = Path(__file__).with_name("timings.csv")

Record = dict[str, str]

_ELEMENTS = {"": "f16", "fp16": "f16", "bf16": "bf16", "fp32": "f32", "int8": "i8"}
_TRANSPOSED = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "int32": "i32"}
_LAYOUTS = {"": "ND", "row": "ND", "col": "DN", "zN": "NZ"}
_SMALL_M = "21_basic_matmul_preload_zN"
_OTHER_KERNELS = "splitk", "full_loadA", "ASWT scheduler", "fixpipe_opti"
"""Variants whose loops are not those of `ascend.block_mmad`."""
_NOT_FITTED = "vendor library", "compiler-inserted sync", "basic API ping-pong", "UB stride"
"""Variants that are reported but not fitted. The first two are not our kernels. The others are
samples that are also timed from their own source, as a test of the fit."""


class Kind(Enum):
    MATMUL = "matmul, tiles known"
    SINGLE_BUFFERED = "matmul, one L1 buffer"
    SMALL_M = "matmul, small M, ND or NZ weights"
    COPY = "copies"
    SIMT = "SIMT"
    LIBRARY = "vendor's matmul, against our default"
    LIBRARY_TRANSPOSE = "vendor's transpose, against ours"


@dataclass(frozen=True)
class Setup:
    kind: Kind
    text: str
    chip_name: str
    cores: int | None = None
    bypasses_l2: bool = False
    """Its first argument is read past L2, which only Ascend C can ask for."""
    omits_launch: bool = False
    """The published time is a core's own, the profiler's `aic_time`."""

    @property
    def chip(self) -> Chip:
        return get_chip(self.chip_name, self.cores)

    def lowered(self) -> ModuleOp:
        module, context = parse(self.text), make_context()
        for step in LowerPass("instructions", self.chip_name, self.cores).prepare(module):
            if isinstance(step, InsertSyncPass) and self.kind is Kind.SINGLE_BUFFERED:
                for op in module.walk():
                    if isinstance(op, AllocOp) and op.space is Space.L1:
                        op.copies = None
            step.apply(context, module)
        return module


@dataclass(frozen=True)
class Row:
    line: int
    source: str
    grade: str
    group: str | None
    label: str
    time_us: float
    setup: Setup
    is_fitted: bool


def load_rows() -> list[Row]:
    """Those that one of our kernels can stand for."""
    with TIMINGS.open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    return [
        Row(
            line,
            _source(record),
            _noted(record, r"grade=(\w)") or "C",
            _noted(record, r"group=(\w+)"),
            " ".join(["x".join(filter(None, (record[x] for x in "mnk"))), record["variant"]]),
            float(record["time_us"]),
            setup,
            is_fitted=not any(words in record["variant"] for words in _NOT_FITTED),
        )
        for line, record in enumerate(records, 2)
        if "DO NOT FIT" not in record["note"] and (setup := _setup(record))
    ]


def pairs_of_tilings(rows: Sequence[Row]) -> list[tuple[Row, Row]]:
    """Grade A rows that time one problem on the same cores with other tiles, the slower first."""
    firsts = {(row.group, row.setup): row for row in reversed(rows) if row.grade == "A"}
    return [
        (slow, fast)
        for slow, fast in permutations(sorted(firsts.values(), key=lambda row: row.line), 2)
        if slow.group is not None
        and (slow.group, slow.setup.cores) == (fast.group, fast.setup.cores)
        and slow.setup.kind is not Kind.SIMT
        and slow.time_us > fast.time_us
    ]


def _noted(record: Record, pattern: str) -> str | None:
    found = re.search(pattern, f"{record['variant']}; {record['note']}")
    return found[1] if found else None


def _source(record: Record) -> str:
    """The project, whichever mirror, commit or page of it."""
    path = record["source_repo_or_url"].removeprefix("https://github.com/")
    return re.split("[/@]", path)[1]


def _chip_name(record: Record) -> str:
    if record["chip"].startswith("950"):
        return "950"
    is_smaller = record["cores"] == "20" or "may be a 20-core part" in record["note"]
    unnamed = "910B2" if "1800 MHz" in record["note"] else "910B1"
    named = record["chip"] if re.fullmatch(r"910B\d", record["chip"]) else unnamed
    return "910B3" if is_smaller else named


def _setup(record: Record) -> Setup | None:
    op, chip = record["op"], _chip_name(record)
    m, n = (int(record[side] or 0) for side in "mn")
    if op.endswith("gemm"):
        return _matmul(record, chip)
    if op.startswith("copy"):
        height, width = map(int, (_noted(record, r"tile (\w+)") or "").split("x"))
        text = kernels.reader(
            (m, n),
            (height, width),
            to_l1="l1" in op,
            blocks=int(record["cores"]),
            passes=int(_noted(record, r"read (\d+) times") or 1),
            parts=4 if int(_noted(record, r"L2 hit (\d+)") or 0) > 50 else 1,
            sharing=_noted(record, "(same order|staggered)"),
        )
        return Setup(Kind.COPY, text, chip, bypasses_l2="every core reads all" in record["variant"])
    if op == "nd_to_nz":
        return Setup(Kind.COPY, kernels.to_nz(m, n), chip)
    is_library = record["variant"].startswith("vendor library")
    if op == "transpose" and is_library and m and record["dtype"] in _TRANSPOSED:
        return Setup(
            Kind.LIBRARY_TRANSPOSE, kernels.transpose(m, n, _TRANSPOSED[record["dtype"]]), chip
        )
    if op in ("gather", "empty_kernel"):
        patterns = r"table of (\d+)", r"grid=(\d+)", r"threads=(\d+)"
        table, blocks, threads = (int(_noted(record, pattern) or 1) for pattern in patterns)
        return Setup(Kind.SIMT, kernels.simt_gather(table, m, blocks, threads), chip)
    return None


def _matmul(record: Record, chip: str) -> Setup | None:
    variant = record["variant"]
    m, n, k = (int(record[side]) for side in "mnk")
    if any(word in variant for word in _OTHER_KERNELS):
        return None
    if variant.startswith("vendor library"):
        kind, clauses = Kind.LIBRARY, MatmulClauses()
    elif tiles := _tiles(record):
        m, n = _for_the_busiest_core(record, (m, n), tiles[0])
        is_single = "pipes barely overlap" in record["note"]
        kind = Kind.SINGLE_BUFFERED if is_single else Kind.MATMUL
        kind = Kind.SMALL_M if variant == _SMALL_M else kind
        is_optimised = variant in ("06_optimized_matmul", "12_quant_matmul", _SMALL_M)
        clauses = MatmulClauses(
            *tiles,
            _swizzle(record),
            preload=is_optimised or "preload" in variant,
            shuffle_k=is_optimised or "staggered" in variant,
            pad=variant == "06_optimized_matmul" or "on vector cores" in variant,
        )
    else:
        return None
    a, b = (_LAYOUTS[record[f"layout_{x}"]] for x in "ab")
    # All the 950's matmul rows that give tiles come from one example, whose C is f32.
    is_wide = "C is fp32" in record["note"] or record["chip"] == "950"
    element = _ELEMENTS[record["dtype"]]
    text = kernels.matmul((m, n, k), element, (a, b), str(clauses), "f32" if is_wide else None)
    cores = int(record["cores"]) if record["cores"] else None
    return Setup(kind, text, chip, cores, omits_launch="aic_time" in record["note"])


def _for_the_busiest_core(
    record: Record, sizes: Sequence[int], tile: Sequence[int]
) -> Sequence[int]:
    """M and N at which our even share of tiles is as large as the source's largest block.

    8192 columns in blocks of 1536 leave the last cores idle, and take as long as 9216 would.
    """
    block = _noted(record, r"per-core (\d+x\d+)")
    if block is None or not record["cores"]:
        return sizes

    def share(sizes: Sequence[int]) -> int:
        return ceil_div(prod(map(ceil_div, sizes, tile)), int(record["cores"]))

    sides = zip(sizes, map(int, block.split("x")), tile)
    whole = [ceil_div(size, side) * round_up(side, unit) for size, side, unit in sides]
    return max(sizes, whole, key=share)


def _tiles(record: Record) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """From their columns, or from what the note says of them."""
    l0 = record["l0_tile"] or _noted(record, r"L0 (\d+x\d+x\d+)")
    if not l0:
        return None
    m, n, k0 = map(int, l0.split("x"))
    if l1 := record["l1_tile"] or _noted(record, r"L1 (\d+x\d+x\d+)"):
        depth = int(l1.split("x")[2])
    elif deep := _noted(record, r"B (\d+) deep"):
        depth = int(deep)
    elif blocks := _noted(record, r"depthA1=(\d+)"):
        depth = int(blocks) // 2 * k0
    elif "one base block per DMA" in record["note"] or int(record["k"]) == k0:
        depth = k0
    elif "K order" in record["variant"]:
        depth = 4 * k0  # As in the guide's other cases.
    else:
        return None
    return (m, n, depth), (m, n, k0)


def _swizzle(record: Record) -> tuple[int, int]:
    """Where a row names none, or deals its tiles in fixed blocks, that of CATLASS's examples."""
    written = record["swizzle"] or _noted(record, r"swizzle (\dx\d)") or ""
    if re.fullmatch(r"\dx\d", written):
        return int(written[0]), int(written[2])
    if written == "none":
        return 1, 0
    by_rows = written.endswith("off=3") or "00_basic" in record["variant"]
    return 3, int(not by_rows and int(record["m"]) <= int(record["n"]))
