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

_HOST_BUFFER = """
// A file's bytes, or a copy of the start of a buffer on the device.
class HostBuffer {
public:
    HostBuffer(const char *path, size_t size) : HostBuffer(size)
    {
        std::FILE *file = std::fopen(path, "rb");
        Require(file != nullptr, "cannot read %s", path);
        const bool fits = std::fread(data, 1, size, file) == size && std::fgetc(file) == EOF;
        Require(fits, "%s must have %zu bytes", path, size);
        std::fclose(file);
    }
    HostBuffer(const DeviceBuffer &source, size_t size) : HostBuffer(size)
    {
        Require(size <= source.size, "%zu bytes are more than the result's buffer has", size);
        if (size > 0) {
            CHECK_ACL(aclrtMemcpy(data, size, source.data, size, ACL_MEMCPY_DEVICE_TO_HOST));
        }
    }
    HostBuffer(const HostBuffer &) = delete;
    ~HostBuffer() { std::free(data); }

    void Save(const char *path) const
    {
        std::FILE *file = std::fopen(path, "wb");
        const bool is_written = file != nullptr && std::fwrite(data, 1, size, file) == size;
        Require(is_written && std::fclose(file) == 0, "cannot write %s", path);
    }

    void *const data;
    const size_t size;

private:
    explicit HostBuffer(size_t size) : data(std::malloc(size + 1)), size(size)
    {
        Require(data != nullptr, "cannot allocate %zu bytes", size);
    }
};
"""
_PARSE_SIZE = f"""
static int64_t ParseSize(const char *text)
{{
    char *end = nullptr;
    const long long size = std::strtoll(text, &end, 10);
    const bool is_number = end != text && *end == '\\0';
    Require(is_number && size >= 0 && size <= {MAX_ELEMENTS}, "'%s' is not a size", text);
    return size;
}}
"""
_CHECK_INDICES = """
// The kernel trusts its indices.
template <typename T>
static void CheckIndices(const HostBuffer &indices, uint64_t limit)
{
    for (size_t i = 0; i < indices.size / sizeof(T); ++i) {
        const uint64_t index = static_cast<const T *>(indices.data)[i];
        Require(index < limit, "the index at position %zu is out of range", i);
    }
}
"""

_CHECK_ENDS = """
template <typename T>
static void CheckEnds(const HostBuffer &ends, int64_t rows)
{
    int64_t start = 0;
    for (size_t i = 0; i < ends.size / sizeof(T); ++i) {
        const int64_t end = static_cast<const T *>(ends.data)[i];
        Require(start <= end && end <= rows, "the end of group %zu falls, or is past the rows", i);
        start = end;
    }
}
"""


def _path(folder: str, spec: TensorSpec) -> str:
    """A name that is no plain file name cannot lead out of the folder."""
    is_plain = spec.name.isprintable() and not {"/", "\\"} & set(spec.name)
    return string(f"{folder}/{spec.name if is_plain else identifier(spec.name)}.bin")


class Driver:
    def __init__(self, host: FuncOp, launcher: str, out: Source, helpers: Helpers) -> None:
        self.signature, self.launcher, self.out = Signature.recorded(host), launcher, out
        self.names = Names(["argc", "argv", "stream", "shapes", "words", "zeros"])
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
            (_HOST_BUFFER, True),
            (_PARSE_SIZE, self.usage),
            (_CHECK_INDICES, checks_indices),
            (_CHECK_ENDS, any(spec.grouped_rows is not None for spec in signature.inputs)),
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
        out.line(f'Require(argc == {len(sizes.names) + 1}, "usage: %s{self.usage}", argv[0]);')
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
        file, size = self.names.fresh(f"{spec.name}_file"), self.sizes.code(spec.byte_count)
        self.out.line(f"const HostBuffer {file}({_path('input', spec)}, {size});")
        if spec.index_limit is not None:
            limit = self.sizes.code(spec.index_limit)
            self.out.line(f"CheckIndices<{spec.element.c_type}>({file}, {limit});")
        if spec.grouped_rows is not None:
            rows = self.sizes.code(spec.grouped_rows)
            self.out.line(f"CheckEnds<{spec.element.c_type}>({file}, {rows});")
        return self._buffer(spec.name, f"{file}.size, {file}.data")

    def _run(self) -> None:
        signature, out = self.signature, self.out
        inputs = list(map(self._read, signature.inputs))
        results = [
            inputs[x.in_place]
            if x.in_place is not None and signature.inputs[x.in_place].byte_count == x.byte_count
            else self._allocate(x.name, x.byte_count)
            for x in signature.results
        ]
        shape_out: list[str] = []
        if words := SHAPE_OUT_WORDS * len(signature.data_dependent):
            out.comment("A kernel writes only as many words as each rank needs.")
            out.line(f"const uint64_t zeros[{words}] = {{}};")
            shape_out.append(self._buffer("shape_out", "sizeof zeros, zeros"))
        workspace = self._allocate("workspace", signature.workspace_bytes)
        addresses = [f"{name}.data" for name in (*inputs, *results, *shape_out, workspace)]
        out.line(
            f"{self.launcher}({', '.join(['stream', *addresses, *self.sizes.names.values()])});"
        )
        for name in shape_out:
            out.line(f"const HostBuffer words({name}, {name}.size);")
            out.line("const uint64_t *shapes = static_cast<const uint64_t *>(words.data);")
        out.line('::mkdir("output", 0777);')
        for spec, name in zip(signature.results, results):
            size = f"{name}.size"
            if spec.is_data_dependent:
                first = SHAPE_OUT_WORDS * signature.data_dependent.index(spec) + 1
                extents = (f"shapes[{first + axis}]" for axis in range(len(spec.shape)))
                size = " * ".join([*extents, str(spec.element.size)])
            out.line(f"HostBuffer({name}, {size}).Save({_path('output', spec)});")
