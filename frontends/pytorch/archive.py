"""Reading the `.pt2` of `torch.export.save` without running any of it.

`torch.export.load` unpickles the example inputs, evaluates each size as Python, and pastes names
into generated code. Here the graph's JSON is vetted first, and no pickle in the archive is opened.
"""

from __future__ import annotations

import ast
import json
import re
import zipfile
from collections.abc import Iterator
from typing import Any, cast

import torch
from torch._export.serde import schema, serialize
from torch.export import ExportedProgram

from ascend_dialect.errors import InputError
from ascend_dialect.frontends.pytorch.calls import pytree
from ascend_dialect.runtime.data.binding import require_memory

_serde: Any = serialize

_NAME = r"[\w.]*"
_TARGET = (
    r"torch\.ops\.aten\.(?!from_file\.|save\.|__(?!i?(and|or|xor)__))\w+\.(?!__)\w+"
    r"|torch\.ops\.higher_order\.wrap_with_(set_grad_enabled|autocast)"
    r"|torch\.sym_(max|min|not|ite|int|float)|math\.(trunc|floor|ceil|sqrt)"
    r"|_operator\.(getitem|add|sub|mul|floordiv|truediv|mod|pow|neg|eq|ne|lt|le|gt|ge|and_|or_)"
)
_SIZE_SYNTAX = ast.Expression, ast.Call, ast.keyword, ast.Load, ast.UnaryOp, ast.USub
_KEPT_METADATA = "stack_trace", "nn_module_stack"


def load_archive(path: str) -> ExportedProgram:
    """Its inputs and its results are flat tuples of the leaves of the model's own."""
    try:
        with zipfile.ZipFile(path) as archive:
            require_memory(sum(x.file_size for x in archive.infolist()), f"unpacking {path}")
            (root,) = zipfile.Path(archive).iterdir()
            record = json.loads((root / "models/model.json").read_bytes())
            weights, constants = (dict(_tensors(root, kind)) for kind in ("weights", "constants"))
        program = _serde._dict_to_dataclass(schema.ExportedProgram, _vetted(_flattened(record)))
        return _serde.ExportedProgramDeserializer().deserialize(program, weights, constants)
    except InputError as error:
        raise InputError(f"cannot take {path}: {error.message}", notes=error.notes) from None
    except OSError as error:
        if error.strerror:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        reason = f"it lacks {error}"
    # PyTorch and zipfile raise many types of exception.
    except Exception as error:
        reason = str(error).partition("\n")[0]
    message = f"{path} is not a file of torch.export.save from PyTorch {torch.__version__}"
    raise InputError(message, notes=[reason[:200]])


def _tensors(root: zipfile.Path, kind: str) -> Iterator[tuple[str, torch.Tensor]]:
    folder = root / "data" / kind
    entries = json.loads((folder / f"model_{kind}_config.json").read_bytes())["config"]
    for name, entry in entries.items():
        if entry["use_pickle"]:
            raise InputError(f"{name[:80]} is saved as a pickle, which is never loaded")
        meta, data = entry["tensor_meta"], bytearray((folder / entry["path_name"]).read_bytes())
        dtype = _serde.deserialize_scalar_type(meta["dtype"])
        sizes, strides = ([x["as_int"] for x in meta[key]] for key in ("sizes", "strides"))
        flat = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
        tensor = flat.as_strided(sizes, strides, meta["storage_offset"]["as_int"])
        yield _vetted(name), torch.nn.Parameter(tensor, False) if entry["is_param"] else tensor


def _flattened(record: Any) -> Any:
    """The types that held the arguments and results would have to be imported by name."""
    module = record["graph_module"]

    specs = module["signature"]
    names = [
        _vetted(_name_in(spec))
        for spec in specs["input_specs"]
        if spec.keys() & {"user_input", "constant_input"}
    ]
    results = [0 for spec in specs["output_specs"] if "user_output" in spec]
    trees = (tuple(names), dict[str, object]()), tuple(results)
    inputs, outputs = (pytree.treespec_dumps(pytree.tree_structure(tree)) for tree in trees)
    signature = {"in_spec": inputs, "out_spec": outputs, "forward_arg_names": names}
    signature |= {"inputs": [], "outputs": []}
    module["module_call_graph"] = [{"fqn": "", "signature": signature}]
    module["treespec_namedtuple_fields"] = {}
    return record | {"guards_code": [], "torch_version": ""}


def _name_in(spec: Any) -> str:
    """It lies at the end of a chain of records with one field each."""
    return spec.get("name") or spec.get("as_name") or _name_in(*spec.values())


def _vetted(item: Any, key: str = "") -> Any:
    match key, item:
        case "module_call_graph", _:
            return item
        case "metadata", dict():
            return {k: v for k, v in cast(dict[str, Any], item).items() if k in _KEPT_METADATA}
        case _, dict():
            return {_vetted(k): _vetted(v, k) for k, v in cast(dict[str, Any], item).items()}
        case _, list():
            return [_vetted(each, key) for each in cast(list[Any], item)]
        case _, str() if not _is_inert(key, item):
            raise InputError(f"its graph has {item[:80]!r}, which is not a plain op, size or name")
        case _:
            return item


def _is_inert(key: str, text: str) -> bool:
    if key == "expr_str":
        return all(map(_belongs_in_a_size, ast.walk(ast.parse(text, mode="eval"))))
    is_quoted = key in ("as_string", "as_strings")
    return is_quoted or bool(re.fullmatch(_TARGET if key == "target" else _NAME, text, re.ASCII))


def _belongs_in_a_size(node: ast.AST) -> bool:
    """As in `Mul(Integer(2), Symbol('s7', integer=True))`. SymPy evaluates nested strings too."""
    match node:
        case ast.Name(id=name):
            return bool(re.fullmatch(r"[A-Z][A-Za-z]*|true|false|oo|int_oo", name))
        case ast.Constant(value=str(text)):
            return bool(re.fullmatch(r"[a-z]{1,3}\d+|[-\d.e]+", text))
        case _:
            return isinstance(node, (ast.Constant, *_SIZE_SYNTAX))
