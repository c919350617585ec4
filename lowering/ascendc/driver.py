"""A `main` that runs one function on `.bin` files."""

from __future__ import annotations

from xdsl.dialects.func import FuncOp

from ascend_dialect.core.index import Index
from ascend_dialect.hardware.abi import SHAPE_OUT_WORDS
from ascend_dialect.interface.functions import argument_names
from ascend_dialect.interface.signature import Signature, TensorSpec
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.lowering.ascendc.cpp import Names, Source, identifier, string
from ascend_dialect.lowering.ascendc.helpers import Helpers
from ascend_dialect.lowering.ascendc.sizes import Sizes

_FILES = """
static Bytes ReadFile(const std::string &path, size_t size)
{
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    Require(file.good(), "cannot read " + path);
    const size_t found = file.tellg();
    Require(found == size, path + " must have " + std::to_string(size) + " bytes");
    Bytes bytes(size);
    file.seekg(0).read(reinterpret_cast<char *>(bytes.data()), size);
    Require(file.good(), "cannot read " + path);
    return bytes;
}

template <typename T>
static std::vector<T> Download(const DeviceBuffer &buffer, size_t size)
{
    Require(size <= buffer.size, "a result is larger than its buffer");
    std::vector<T> values(size / sizeof(T));
    if (size > 0) {
        CHECK_ACL(aclrtMemcpy(values.data(), size, buffer.data, size, ACL_MEMCPY_DEVICE_TO_HOST));
    }
    return values;
}

static void WriteFile(const std::string &path, const DeviceBuffer &buffer, size_t size)
{
    const std::vector<char> bytes = Download<char>(buffer, size);
    std::ofstream file(path, std::ios::binary);
    Require(file.write(bytes.data(), size).flush().good(), "cannot write " + path);
}
"""
_PARSE_SIZE = f"""
static int64_t ParseSize(const std::string &text)
{{
    char *end = nullptr;
    const long long size = std::strtoll(text.c_str(), &end, 10);
    const bool is_number = !text.empty() && *end == '\\0';
    Require(is_number && size >= 0 && size <= {MAX_ELEMENTS}, "'" + text + "' is not a size");
    return size;
}}
"""
_CHECK_INDICES = """
// The kernel trusts its indices.
template <typename T>
static Bytes CheckIndices(Bytes bytes, uint64_t limit)
{
    const T *indices = reinterpret_cast<const T *>(bytes.data());
    for (size_t i = 0; i < bytes.size() / sizeof(T); ++i) {
        if (static_cast<uint64_t>(indices[i]) >= limit) {
            Require(false, "index " + std::to_string(indices[i]) + " is out of range");
        }
    }
    return bytes;
}
"""


def _path(folder: str, spec: TensorSpec) -> str:
    """A name that is no plain file name cannot lead out of the folder."""
    is_plain = spec.name.isprintable() and not {"/", "\\"} & set(spec.name)
    return string(f"{folder}/{spec.name if is_plain else identifier(spec.name)}.bin")


class Driver:
    def __init__(self, host: FuncOp, launcher: str, out: Source, helpers: Helpers) -> None:
        self.signature, self.launcher, self.out = Signature.recorded(host), launcher, out
        self.names = Names(["argc", "argv", "stream", "shapes", "mkdir"])
        symbols = self.signature.symbols
        hints = argument_names(host)[len(host.args) - len(symbols) :]
        self.sizes = Sizes(dict(zip(symbols, map(self.names.fresh, hints))), helpers)

    @property
    def usage(self) -> str:
        return "".join(f" {name.upper()}" for name in self.sizes.names.values())

    def write(self) -> None:
        signature, out = self.signature, self.out
        checks_indices = any(spec.index_limit is not None for spec in signature.inputs)
        for text, is_used in (
            (_FILES, True),
            (_PARSE_SIZE, self.usage),
            (_CHECK_INDICES, checks_indices),
        ):
            if is_used:
                out.verbatim(text)
                out.blank()
        with out.function("static int Run(int argc, char *argv[])"):
            self._read_sizes()
            out.line("aclrtStream stream = nullptr;")
            for call in ("aclInit(nullptr)", "aclrtSetDevice(0)", "aclrtCreateStream(&stream)"):
                out.line(f"CHECK_ACL({call});")
            with out.block(""):
                self._run()
            for call in ("aclrtDestroyStream(stream)", "aclrtResetDevice(0)", "aclFinalize()"):
                out.line(f"CHECK_ACL({call});")
            out.line("return 0;")

    def _read_sizes(self) -> None:
        out, sizes = self.out, self.sizes
        usage = (
            f'std::string("usage: ") + argv[0]{f" + {string(self.usage)}" if self.usage else ""}'
        )
        out.line(f"Require(argc == {len(sizes.names) + 1}, {usage});")
        for position, name in enumerate(sizes.names.values(), 1):
            out.line(f"const int64_t {name} = ParseSize(argv[{position}]);")
        for requirement in self.signature.requirements:
            with out.block(f"if ({sizes.is_unmet(requirement)})"):
                out.line(sizes.complaint(requirement))
                out.line("return 1;")
        out.blank()

    def _buffer(self, hint: str, contents: str) -> str:
        name = self.names.fresh(hint)
        self.out.line(f"const DeviceBuffer {name}({contents});")
        return name

    def _allocate(self, hint: str, size: Index) -> str:
        return self._buffer(hint, self.sizes.code(size).text)

    def _read(self, spec: TensorSpec) -> str:
        contents = f"ReadFile({_path('input', spec)}, {self.sizes.code(spec.byte_count)})"
        if spec.index_limit is not None:
            limit = self.sizes.code(spec.index_limit)
            contents = f"CheckIndices<{spec.element.c_type}>({contents}, {limit})"
        return self._buffer(spec.name, contents)

    def _run(self) -> None:
        signature, out = self.signature, self.out
        inputs = list(map(self._read, signature.inputs))
        results = [
            inputs[x.in_place]
            if x.in_place is not None and signature.inputs[x.in_place].byte_count == x.byte_count
            else self._allocate(x.name, x.byte_count)
            for x in signature.results
        ]
        words = SHAPE_OUT_WORDS * len(signature.data_dependent)
        shape_out = [self._allocate("shape_out", 8 * words)] if words else []
        workspace = self._allocate("workspace", signature.workspace_bytes)
        addresses = [f"{name}.data" for name in (*inputs, *results, *shape_out, workspace)]
        out.line(
            f"{self.launcher}({', '.join(['stream', *addresses, *self.sizes.names.values()])});"
        )
        for name in shape_out:
            out.line(
                f"const std::vector<uint64_t> shapes = Download<uint64_t>({name}, {name}.size);"
            )
        out.line('::mkdir("output", 0777);')
        for spec, name in zip(signature.results, results):
            size = f"{name}.size"
            if spec.is_data_dependent:
                first = SHAPE_OUT_WORDS * signature.data_dependent.index(spec) + 1
                extents = (f"shapes[{first + axis}]" for axis in range(len(spec.shape)))
                size = " * ".join([*extents, str(spec.element.size)])
            out.line(f"WriteFile({_path('output', spec)}, {name}, {size});")
