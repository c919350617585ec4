"""The types that the vendor documents for each instruction, checked on printed IR.

It shares nothing with the verifier, so a form that both the compiler and the verifier wrongly take
shows here. An instruction that it does not know counts as illegal.
"""

import re

WORDS = {"i16", "ui16", "f16", "bf16", "i32", "ui32", "f32"}
BYTES = {"i8", "ui8", "i4", "f8E4M3FN", "f8E5M2"}
ANY = WORDS | BYTES | {"i64", "ui64", "f64"}
FLOATS = {"f16", "f32"}
NUMBERS = FLOATS | {"i16", "i32"}
CUBE = {"f16", "bf16", "f32"} | BYTES
SOURCE_TYPES = {
    **dict.fromkeys(["data_copy", "data_copy_pad", "get_value", "set_value", "thread_copy"], ANY),
    **dict.fromkeys(["duplicate", "init_const", "brcb"], WORDS),
    **dict.fromkeys(["vadd", "vsub", "vmul", "vmax", "vmin"], NUMBERS),
    **dict.fromkeys(["vadds", "vmuls", "vmaxs", "vmins"], NUMBERS),
    **dict.fromkeys(["vdiv", "vexp", "vln", "vsqrt", "vabs"], FLOATS),
    **dict.fromkeys([f"whole_reduce_{kind}" for kind in ("sum", "max", "min")], FLOATS),
    **dict.fromkeys([f"block_reduce_{kind}" for kind in ("sum", "max", "min")], FLOATS),
    **dict.fromkeys(["load_data", "load_data_transpose", "load_data_v2", "mmad"], CUBE),
    **dict.fromkeys(["nd2nz", "trans_data_to_5hd"], WORDS | BYTES),
    "vrelu": FLOATS | {"i32"},
    "vcast": ANY,
    "fixpipe": {"f32", "i32"},
}
CASTS = {
    "i8": {"f16"},
    "ui8": {"f16"},
    "i16": {"f16", "f32"},
    "i32": {"i16", "i64", "f32", "f16"},
    "i64": {"i32", "f32"},
    "f16": {"i8", "ui8", "i16", "i32", "f32"},
    "bf16": {"i32", "f32"},
    "f32": {"f16", "bf16", "i16", "i32", "i64", "f32"},
}
"""Of A2 chips."""
NOT_INSTRUCTIONS = {"launch", "check_indices", "get_tiling_data", "slot", "view", "slice"}
ON_TILES = {"block_mmad", "gather", "zero_padding", "convert_layout"}


def _buffers(line):
    """The element type and the memory of each value that a line declares."""
    for name, element, rest in re.findall(r"(%\w+)[^%]*?memref<(?:[\d?]+x)*(\w+)([^%]*)", line):
        space = re.search(r"space<(\w+)>", rest)
        yield name, (element, space[1] if space else "gm")


def _is_legal(name, modes, buffers, is_950):
    (to, to_space), (source, source_space) = buffers[0], buffers[:2][-1]
    if name == "duplicate" and is_950:
        return True
    rules = {
        "fixpipe": "channel_split" not in modes or (to, to_space) == ("f32", "gm"),
        "load_data": "transpose" not in modes
        or (source in ("f16", "bf16") and source_space != "gm"),
        "load_data_v2": is_950,
        "thread_copy": is_950,
        "trans_data_to_5hd": source != "bf16" or is_950,
        "vcast": to in CASTS.get(source, ()) or is_950,
    }
    return source in SOURCE_TYPES.get(name, ()) and rules.get(name, True)


def illegal_forms(text):
    """The lines of a printed module that its chip cannot run."""
    is_950, types, found = 'ascend.chip = "950' in text, {}, []
    for line in text.splitlines():
        if "func.func" in line:
            types = dict(_buffers(line))
        elif typed := re.match(r"\s*(%\w+) = ascend\.(?:alloc|view|slice) .*: (memref<.*)", line):
            types |= _buffers(" ".join(typed.groups()))
        elif slot := re.match(r"\s*(%\w+) = ascend\.slot (%\w+)", line):
            types[slot[1]] = types[slot[2]]
        elif op := re.match(r"\s*(?:%\w+ = )?ascend\.(\w+)([\w ]*)(%.*)", line):
            buffers = [types[value] for value in re.findall(r"%\w+", op[3]) if value in types]
            is_instruction = buffers and op[1] not in NOT_INSTRUCTIONS | ON_TILES
            if is_instruction and not _is_legal(op[1], op[2].split(), buffers, is_950):
                found.append(line.strip())
    return found
