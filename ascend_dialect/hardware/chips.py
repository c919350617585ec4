"""The chip table. Sources and the figures that are unconfirmed are listed in docs/chips.md."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum

from ascend_dialect.core.layout import Order
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.hardware.banks import Banks

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


class _Key(Enum):
    """Members that key many dictionaries. `Enum` would hash their names, in Python."""

    __hash__ = object.__hash__


class Space(_Key):
    """A memory: global, or one of those on a core."""

    GM = "gm"
    L1 = "l1"
    L0A = "l0a"
    L0B = "l0b"
    L0C = "l0c"
    UB = "ub"
    BT = "bt"
    """The bias table."""
    FB = "fb"
    """The Fixpipe buffer, which holds a quantisation word for each column."""
    CMPMASK = "cmpmask"
    """The compare-mask register."""

    @property
    def is_vector(self) -> bool:
        """Whether each vector core has its own."""
        return self in (Space.UB, Space.CMPMASK)


class Pipe(_Key):
    """One of a core's instruction queues, which run concurrently. `ALL` is for barriers."""

    S = "S"
    V = "V"
    M = "M"
    MTE1 = "MTE1"
    MTE2 = "MTE2"
    MTE3 = "MTE3"
    FIX = "FIX"
    ALL = "ALL"


class CoreKind(_Key):
    CUBE = "cube"
    VECTOR = "vector"


def _events(both_ways: str, one_way: str = "") -> frozenset[tuple[Pipe, Pipe]]:
    def pairs(names: str) -> list[tuple[Pipe, Pipe]]:
        return [(Pipe[a], Pipe[b]) for a, b in (name.split("_") for name in names.split())]

    return frozenset(pairs(both_ways) + [(b, a) for a, b in pairs(both_ways)] + pairs(one_way))


EVENTS = {
    CoreKind.VECTOR: _events("MTE2_V V_MTE3 MTE2_MTE3 S_V S_MTE2 S_MTE3"),
    CoreKind.CUBE: _events(
        "MTE2_MTE1 MTE1_M MTE2_M M_FIX MTE2_FIX MTE1_FIX MTE1_MTE3 MTE2_MTE3 S_MTE2 S_MTE3",
        "M_S FIX_S FIX_MTE3",
    ),
}
"""The (source, destination) pairs of pipes that have flags."""


@dataclass(frozen=True)
class Path:
    """A way to move data, with its rate in bytes per cycle for one core."""

    pipe: Pipe
    rate: float
    l2_rate: float | None = None
    """The rate when the GM side hits in L2."""


@dataclass(frozen=True)
class Timing:
    """The timing model's constants. docs/timing.md says which are fitted, and to what."""

    launch_us: float
    mix_launch_us: float
    """For a kernel that uses cube and vector cores together."""
    gm_efficiency: float
    """The share of the nominal GM bandwidth that copies reach."""
    miss_bytes_per_cycle: float
    """What one core alone can read from memory."""
    nd2nz_miss_cycles: float
    """What ND2NZ takes for each line that it reads from memory, however little of it it wants."""
    l2_latency_cycles: float
    miss_latency_cycles: float
    """What a read from memory adds to that."""
    miss_queue_cycles: float
    """What it adds further when memory's queues are full."""
    miss_queue_kib: float
    """The cores fill them by asking for this much at once."""
    miss_sharing: float
    """How far the wait for a miss is spread over all the cores that are reading."""
    copy_issue_cycles: float
    """The least time that a copy to or from GM holds its pipe."""
    request_cycles: float
    """A row takes one request for each line that it touches."""
    min_request_bytes: float
    """ND2NZ and NZ2ND split a row into requests as short as its alignment, but no shorter."""
    conflict_cycles: float
    """What each other core that misses on the same address at the same time adds to a line."""
    unaligned_row_bytes: float
    """Wasted traffic for each row that does not start on a line."""
    scattered_row_bytes: float
    """And for each row in memory that does not go on from where the last copy ended."""
    vector_start_cycles: float
    """What a vector instruction takes besides its repeats."""
    line_bytes: int = 512
    l2_usable: float = 0.75
    """The share of L2 that a working set can fill before it starts to miss."""
    drift_us: float = 3.0
    """How far cores run apart, so that one uses the bandwidth that another leaves."""
    start_cycles: float = 9
    """The time that an instruction of the cube core holds its pipe, besides that for its data."""
    latency_cycles: float = 28
    mmad_latency_cycles: float = 52
    issue_cycles: float = 3
    """The scalar unit's time for each op that it issues, with the arithmetic that leads to it."""
    scalar_access_cycles: float = 10
    block_start_us: float = 0.6
    """For each block that a core takes after its first."""
    simt_launch_us: float = 4.0
    simt_line_bytes: int = 128
    simt_line_cycles: float = 2.5
    """For each line that a warp's access touches."""
    simt_latency_cycles: float = 1500


@dataclass(frozen=True)
class Cube:
    """What differs between architectures in the instructions around the cube."""

    table_units: Mapping[Space, int]
    """The bytes in which a copy into the bias table or the Fixpipe buffer is counted."""
    takes_bf16_bias: bool
    fills_l0: bool
    """InitConstValue can write L0A and L0B."""
    shifts_before_scaling: bool
    """Fixpipe heeds bits 32 to 36 of a quantisation word."""
    stores_any_form_in_l1: bool
    """Otherwise Fixpipe writes only NZ there, of 8 or 16 bits."""
    matrix_stride_unit: int
    """The elements of L0C in which Fixpipe's `src_matrix_stride` is counted."""
    max_matrix_strides: tuple[int, int]
    """Of Fixpipe's source, and of its destination."""


@dataclass(frozen=True)
class Family:
    """What the chips of one architecture share."""

    name: str
    capacity: Mapping[Space, int]
    paths: Mapping[tuple[Space, Space], Path]
    """By (source, destination)."""
    macs_per_cycle: Mapping[str, int]
    gm_bytes_per_second: float
    l0a_order: Order
    has_simt: bool
    has_load_data_v2: bool
    """LoadData has the two-dimensional form, and the old one ignores its `dst_gap`."""
    has_cube_v2: bool
    """Mmad has `disable_gemv` and no `k_align`, and Fixpipe has a new struct of parameters."""
    transposes_bf16: bool
    duplicates_any_width: bool
    """Otherwise Duplicate takes only 16- and 32-bit types."""
    max_ub_gap: int
    max_fixpipe_rows: int
    """With ND output."""
    fixpipe_strides_in_blocks: bool
    """With NZ output; otherwise the stride counts elements."""
    cube: Cube
    npu_arch: int
    """As in `__NPU_ARCH__`."""
    soc_name: str
    """As an operator's definition names it."""
    has_saturation_flag: bool
    """Ascend C has SetSaturationFlag; otherwise a kernel sets the control register itself."""
    banks: Banks
    """Of UB."""
    timing: Timing
    l2_bytes_per_second: float = 5.2e12
    has_more_vector_types: bool = False
    """Those in the `more_types` of each function."""
    reserved_ub_bytes: int = 0
    """At the top of UB, in a kernel with an instruction that has them as its scratch."""
    vector_bytes_per_cycle: int = 256
    writes_empty_groups: bool = False
    """Whether a reduction writes a result for a block or a pair with no enabled lane."""
    vector_cores_per_core: int = 2
    event_ids: int = 8
    reserved_event_ids: int = 2
    """The highest ids, which the vendor's libraries keep by convention."""
    cross_core_ids: int = 16
    cross_core_depth: int = 15
    has_pipe_waits: bool = False
    """A cross-core wait can hold one pipe alone."""
    max_threads: int = 2048
    max_blocks: int = 65535
    warp_threads: int = 32
    small_mmad_fractals: int = 10
    """An Mmad with fewer whole fractals of C needs a barrier before the next into that L0C."""

    def alignment(self, space: Space) -> int:
        """Of an operand's start, in bytes."""
        return _ALIGNMENT[space]

    def buffer_alignment(self, space: Space) -> int:
        """Of a buffer that any instruction may use: an Mmad's result needs a whole fractal."""
        return 1024 if space is Space.L0C else _ALIGNMENT[space]


_ALIGNMENT = {
    Space.GM: 1,
    Space.L1: 32,
    Space.UB: 32,
    Space.L0A: 512,
    Space.L0B: 512,
    Space.L0C: 64,
    Space.BT: 64,
    Space.FB: 128,
    Space.CMPMASK: 16,
}
_CUBE_BUFFERS = {Space.L1: 512 * KIB, Space.L0A: 64 * KIB, Space.L0B: 64 * KIB}

A2 = Family(
    name="A2",
    reserved_ub_bytes=8 * KIB,
    capacity=_CUBE_BUFFERS
    | {Space.L0C: 128 * KIB, Space.UB: 192 * KIB, Space.BT: KIB, Space.FB: 2 * KIB}
    | {Space.CMPMASK: 16},
    paths={
        (Space.GM, Space.L1): Path(Pipe.MTE2, 32, 110),
        (Space.GM, Space.UB): Path(Pipe.MTE2, 32, 110),
        (Space.GM, Space.L0A): Path(Pipe.MTE2, 32, 110),
        (Space.GM, Space.L0B): Path(Pipe.MTE2, 32, 110),
        (Space.L1, Space.L0A): Path(Pipe.MTE1, 256),
        (Space.L1, Space.L0B): Path(Pipe.MTE1, 128),
        (Space.L1, Space.BT): Path(Pipe.MTE1, 32),
        (Space.L1, Space.FB): Path(Pipe.FIX, 32),
        (Space.L0C, Space.GM): Path(Pipe.FIX, 32, 86),
        (Space.L0C, Space.L1): Path(Pipe.FIX, 128),
        (Space.L1, Space.GM): Path(Pipe.MTE3, 64, 64),
        (Space.UB, Space.GM): Path(Pipe.MTE3, 64, 64),
        (Space.UB, Space.UB): Path(Pipe.V, 256),
    },
    macs_per_cycle={"f16": 4096, "bf16": 4096, "i8": 8192, "f32": 1024, "i4": 16384},
    gm_bytes_per_second=1.8e12,
    l0a_order=Order.ZZ,
    has_simt=False,
    has_load_data_v2=False,
    has_cube_v2=False,
    transposes_bf16=False,
    duplicates_any_width=False,
    max_ub_gap=(1 << 32) - 1,
    max_fixpipe_rows=8192,
    fixpipe_strides_in_blocks=True,
    cube=Cube(
        table_units={Space.BT: 64, Space.FB: 128},
        takes_bf16_bias=False,
        fills_l0=True,
        shifts_before_scaling=True,
        stores_any_form_in_l1=False,
        matrix_stride_unit=256,
        max_matrix_strides=(512, 65535),
    ),
    npu_arch=2201,
    soc_name="ascend910b",
    has_saturation_flag=True,
    banks=Banks(groups=16, reads_per_group=1, banks_per_group=3, span_bytes=64 * KIB),
    timing=Timing(
        launch_us=2.57,
        gm_efficiency=0.786,
        miss_bytes_per_cycle=105,
        nd2nz_miss_cycles=6.11,
        l2_latency_cycles=156,
        miss_latency_cycles=552,
        miss_queue_cycles=1810,
        miss_queue_kib=546,
        miss_sharing=0.265,
        copy_issue_cycles=21.2,
        request_cycles=2.65,
        min_request_bytes=48.3,
        conflict_cycles=0.102,
        unaligned_row_bytes=493,
        mix_launch_us=11.9,
        scattered_row_bytes=70.9,
        vector_start_cycles=22,
    ),
)

ASCEND_950 = Family(
    name="950",
    has_more_vector_types=True,
    capacity=_CUBE_BUFFERS
    | {Space.L0C: 256 * KIB, Space.UB: 248 * KIB, Space.BT: 4 * KIB, Space.FB: 4 * KIB}
    | {Space.CMPMASK: 16},
    paths={
        (Space.GM, Space.L1): Path(Pipe.MTE2, 31, 100),
        (Space.GM, Space.UB): Path(Pipe.MTE2, 16, 100),
        (Space.L1, Space.L0A): Path(Pipe.MTE1, 256),
        (Space.L1, Space.L0B): Path(Pipe.MTE1, 256),
        (Space.L1, Space.BT): Path(Pipe.MTE1, 32),
        (Space.L1, Space.FB): Path(Pipe.FIX, 32),
        (Space.L1, Space.UB): Path(Pipe.MTE1, 128),
        (Space.L0C, Space.GM): Path(Pipe.FIX, 31, 100),
        (Space.L0C, Space.L1): Path(Pipe.FIX, 128),
        (Space.L0C, Space.UB): Path(Pipe.FIX, 128),
        (Space.UB, Space.L1): Path(Pipe.MTE3, 128),
        (Space.UB, Space.GM): Path(Pipe.MTE3, 40, 42),
        (Space.UB, Space.UB): Path(Pipe.V, 256),
    },
    macs_per_cycle={"f16": 4096, "bf16": 4096, "i8": 8192, "f32": 256},
    gm_bytes_per_second=1.6e12,
    l0a_order=Order.NZ,
    has_simt=True,
    has_pipe_waits=True,
    has_load_data_v2=True,
    has_cube_v2=True,
    transposes_bf16=True,
    writes_empty_groups=True,
    duplicates_any_width=True,
    max_ub_gap=65535,
    max_fixpipe_rows=65535,
    fixpipe_strides_in_blocks=False,
    cube=Cube(
        table_units={Space.BT: 32, Space.FB: 64},
        takes_bf16_bias=True,
        fills_l0=False,
        shifts_before_scaling=False,
        stores_any_form_in_l1=True,
        matrix_stride_unit=16,
        max_matrix_strides=(65535, (1 << 32) - 1),
    ),
    npu_arch=3510,
    soc_name="ascend950",
    has_saturation_flag=False,
    banks=Banks(groups=8, reads_per_group=2, banks_per_group=2, span_bytes=256),
    timing=Timing(
        launch_us=1.18,
        gm_efficiency=1.03,
        miss_bytes_per_cycle=95.7,
        nd2nz_miss_cycles=3.29,
        l2_latency_cycles=495,
        miss_latency_cycles=293,
        miss_queue_cycles=552,
        miss_queue_kib=516,
        miss_sharing=0.51,
        copy_issue_cycles=39.3,
        request_cycles=1.55,
        min_request_bytes=84.6,
        conflict_cycles=0.124,
        unaligned_row_bytes=129,
        simt_launch_us=4.04,
        block_start_us=0.613,
        simt_line_cycles=2.07,
        simt_latency_cycles=1980,
        mix_launch_us=11.3,
        scattered_row_bytes=23.3,
        vector_start_cycles=31,
    ),
)


@dataclass(frozen=True)
class Chip:
    name: str
    family: Family
    cores: int
    """AI cores: each is one cube core and two vector cores."""
    mhz: int
    l2_bytes: int
    gm_bytes: int

    @property
    def vector_cores(self) -> int:
        return self.cores * self.family.vector_cores_per_core

    def capacity(self, space: Space) -> int:
        return self.gm_bytes if space is Space.GM else self.family.capacity[space]


CHIPS = {
    chip.name: chip
    for chip in (
        Chip("910B1", A2, 24, 1850, 192 * MIB, 64 * GIB),
        Chip("910B2", A2, 24, 1800, 192 * MIB, 64 * GIB),
        Chip("910B3", A2, 20, 1800, 192 * MIB, 64 * GIB),
        Chip("910B4", A2, 20, 1500, 96 * MIB, 32 * GIB),
        Chip("950PR_9579", ASCEND_950, 28, 1650, 128 * MIB, 128 * GIB),
        Chip("950PR_9589", ASCEND_950, 32, 1650, 128 * MIB, 128 * GIB),
        Chip("950PR_9599", ASCEND_950, 36, 1800, 128 * MIB, 128 * GIB),
        Chip("950DT_9591", ASCEND_950, 36, 1800, 128 * MIB, 144 * GIB),
    )
}
DEFAULT_CHIP = "910B1"
MAX_CORES = 1024
_SHORT_NAMES = {"950": "950PR_9589", "910B": "910B1"}


def get_chip(name: str = DEFAULT_CHIP, cores: int | None = None) -> Chip:
    """The chip of that name, with or without the prefix `Ascend`, and with `cores` AI cores."""
    bare = name.strip().upper().removeprefix("ASCEND").lstrip(" _")
    chip = CHIPS.get(_SHORT_NAMES.get(bare, bare))
    if chip is None:
        raise CompileError(unknown_name("chip", bare, CHIPS))
    if cores is None:
        return chip
    if not 1 <= cores <= MAX_CORES:
        raise CompileError(f"the number of cores must be 1 to {MAX_CORES}, but it is {cores}")
    return replace(chip, cores=cores)
