"""Gather of f32 rows, with both chips' kernels, against its peers."""

import numpy as np

from benchmarks import peers
from benchmarks.harness import Table, is_wanted
from benchmarks.peers import PEERS, Call
from benchmarks.programs import native, program, tensor

SIZES = ((65536, 100_000, 128), (8192, 50_000, 4096), (500_000, 1_000_000, 8))
CHIPS = ("910B1", "950")


def gather(rows: int, table_rows: int, width: int) -> str:
    inputs = [tensor([table_rows, width], "f32"), tensor([rows], "i32")]
    return program("gather", inputs, tensor([rows, width], "f32"))


def _peer_forms(x: np.ndarray, index: np.ndarray, out: np.ndarray) -> dict[str, list[Call]]:
    torch, wide = peers.torch(), index.astype(np.intp)
    table, torch_out = torch.from_numpy(x), torch.empty(out.shape)

    def take_in_parts() -> np.ndarray:
        # The default mode checks the indices, and copies the result twice.
        peers.in_parts(lambda part: np.take(x, wide[part], 0, out[part], "clip"), len(out))
        return out

    types = tensor(x.shape, "f32"), tensor(index.shape, "i32"), tensor(out.shape, "f32")
    maps = "affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>"
    body = f"""%empty = tensor.empty() : {types[2]}
  %y = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}}
      ins(%x1 : {types[1]}) outs(%empty : {types[2]}) {{
  ^body(%i: i32, %unused: f32):
    %row = arith.index_cast %i : i32 to index
    %column = linalg.index 1 : index
    %value = tensor.extract %x0[%row, %column] : {types[0]}
    linalg.yield %value : f32
  }} -> {types[2]}"""
    return {
        "NumPy": [take_in_parts],
        "PyTorch": [
            lambda i=i: torch.index_select(table, 0, i, out=torch_out)
            for i in map(torch.from_numpy, (index, wide))
        ],
        "IREE": [peers.iree(peers.iree_source(types[:2], types[2], body), x, index, out)],
    }


def _case(table: Table, rows: int, table_rows: int, width: int) -> None:
    rng = np.random.default_rng(width)
    x, index = rng.random((table_rows, width), np.float32), rng.integers(0, table_rows, rows)
    want, out, narrow = x[index], np.empty((rows, width), np.float32), index.astype(np.int32)
    source = gather(rows, table_rows, width)
    forms = {chip: [native(source, x, narrow, chip=chip)] for chip in CHIPS}
    forms |= _peer_forms(x, narrow, out) | {"take": [lambda: np.take(x, index, 0, out, "clip")]}
    times = peers.contest(forms, lambda got: np.array_equal(got, want))
    for chip in CHIPS:
        lead, take = peers.lead(times, chip), times["take"].over(times[chip])
        table.row(
            *(f"{rows} of {table_rows}x{width}", chip, *(times[who] for who in (chip, *PEERS))),
            lead,
            take,
        )


def main() -> None:
    columns = "ours", *PEERS, "over the fastest", "over one `numpy.take`"
    table = Table("Gather of f32 rows", "rows", "kernel", *columns)
    for rows, table_rows, width in SIZES:
        if is_wanted(f"{rows} of {table_rows}x{width}"):
            _case(table, rows, table_rows, width)
