// ConfusionTranspose, which is now also named Transpose, with its tiling and its scratch sizes.
//
// B is the batch, N the heads, S the sequence, D one head's width and H = N * D. Both sides are
// padded to multiples of 16, and the padding of the result is undefined.
#pragma once

#include "ascendc/transpose.h"

// clang-format off
#define ASCEND_TRANSPOSE_PARAMETERS(Do) \
    Do(0) Do(1) Do(2) Do(3) Do(4) Do(5) Do(6) Do(7) Do(8) \
    Do(9) Do(10) Do(11) Do(12) Do(13) Do(14) Do(15) Do(16) Do(17)
// clang-format on

namespace AscendC::tiling {

struct ConfusionTransposeTiling {
#define ASCEND_PARAMETER(n)                            \
    uint32_t param##n = 0;                             \
    uint32_t get_param##n() const { return param##n; } \
    void set_param##n(uint32_t value) { param##n = value; }
    ASCEND_TRANSPOSE_PARAMETERS(ASCEND_PARAMETER)
#undef ASCEND_PARAMETER
};

}  // namespace AscendC::tiling

using AscendC::tiling::ConfusionTransposeTiling;
namespace optiling {
using ::ConfusionTransposeTiling;
}

namespace AscendC {
namespace sim {

constexpr int64_t tileSide = 16;
constexpr int64_t tileSize = tileSide * tileSide;

// Tiles of 16 x 16 elements. Both distances count elements.
template <typename T>
struct Tiles {
    LocalTensor<T> first;
    int64_t rowStep = tileSide;
    int64_t tileStep = tileSize;
};

template <typename T>
void TransposeTiles(Tiles<T> dst, Tiles<T> src, int64_t count = 1) {
    constexpr int64_t block = perBlock<T>;
    for (int64_t done = 0; done < count; done += MAX_REPEAT_TIMES) {
        // A lone repeat would add its strides.
        int64_t repeat = Least(count - done, MAX_REPEAT_TIMES), isRepeated = repeat > 1;
        TransDataTo5HDParams params(false, false, repeat, isRepeated * dst.tileStep / block,
                                    isRepeated * src.tileStep / block);
        PipeBarrier<PIPE_V>();
        for (int64_t column = 0; column < tileSide; column += block) {
            TransposeLines(dst.first[done * dst.tileStep + column * dst.rowStep],
                           dst.rowStep / block, src.first[done * src.tileStep + column],
                           src.rowStep / block, params);
        }
    }
}

// From [B, N, S, D] to [B, S, N, D]. Each strip goes into the scratch, and is scattered from there.
template <typename T>
void SwapHeadsAndRows(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                      const LocalTensor<uint8_t>& scratch, bool isToNz,
                      const ConfusionTransposeTiling& tiling) {
    int64_t batches = tiling.param1, heads = tiling.param2;
    int64_t width = tiling.param3, rows = tiling.param4;
    int64_t rowsAtOnce = Least(tiling.param6 / tileSide, rows), rowStep = heads * width;
    if (rowsAtOnce < Least(tileSide, rows)) {
        Fail("bounds", "the tiling was made for less scratch than one tile of 16 x 16");
    }
    Tiles<T> piece = {ScratchOf<T>(scratch, rowsAtOnce * tileSide)};
    for (int64_t head = 0; head < batches * heads; ++head) {
        int64_t b = head / heads, n = head % heads;
        for (int64_t d = 0; d < width; d += tileSide) {
            int64_t column = isToNz ? d * heads + n * tileSide : n * width + d;
            for (int64_t s = 0; s < rows; s += rowsAtOnce) {
                int64_t count = Least(rowsAtOnce, rows - s) / tileSide;
                TransposeTiles(piece, {src[(head * width + d) * rows + s * tileSide]}, count);
                Tiles<T> target = {dst[(b * rows + s) * rowStep + column], rowStep,
                                   tileSide * rowStep};
                TransposeTiles(target, piece, count);
            }
        }
    }
}

// The H columns of one batch, as matrices of `width` columns each.
template <typename T>
struct Matrices {
    Tiles<T> TileAt(int64_t s, int64_t h) const {
        int64_t padded = RoundUp(width, tileSide), column = h % width / tileSide * tileSide;
        LocalTensor<T> matrix = first[h / width * padded * rows];
        return isNz ? Tiles<T>{matrix[column * rows + s * tileSide]}
                    : Tiles<T>{matrix[s * padded + column], padded};
    }
    int64_t Lane(int64_t h) const { return h % width % tileSide; }
    int64_t LeftInTile(int64_t h) const { return Least(tileSide - Lane(h), width - h % width); }

    LocalTensor<T> first;
    int64_t rows;
    int64_t width;
    bool isNz;
};

// Splits H into heads, or merges them. In a transposed tile each column is a line, and can be
// moved.
template <typename T>
void RegroupColumns(Matrices<T> dst, Matrices<T> src, const LocalTensor<uint8_t>& scratch,
                    int64_t batches, int64_t columns) {
    LocalTensor<T> taken = ScratchOf<T>(scratch, 2 * tileSize), gathered = taken[tileSize];
    for (int64_t b = 0; b < batches && columns > 0; ++b) {
        for (int64_t s = 0; s < src.rows; s += tileSide) {
            for (int64_t h = b * columns, lines = 0; h < (b + 1) * columns; h += lines) {
                if (src.Lane(h) == 0) {
                    TransposeTiles({taken}, src.TileAt(s, h));
                }
                lines = Least(src.LeftInTile(h), dst.LeftInTile(h));
                PipeBarrier<PIPE_V>();
                Copy(gathered[dst.Lane(h) * tileSide], taken[src.Lane(h) * tileSide],
                     lines * tileSide);
                if (lines == dst.LeftInTile(h)) {
                    TransposeTiles(dst.TileAt(s, h), {gathered});
                }
            }
        }
    }
}

template <typename T>
void TransposeMatrix(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t rows,
                     int64_t columns) {
    if (rows % tileSide != 0 || columns % tileSide != 0) {
        Fail("bounds", "TRANSPOSE_ND2ND_ONLY needs multiples of 16, but the matrix is %lld x %lld",
             static_cast<long long>(rows), static_cast<long long>(columns));
    }
    for (int64_t row = 0; row < rows; row += tileSide) {
        TransposeTiles<T>({dst[row], rows, tileSide * rows},
                          {src[row * columns], columns, tileSide}, columns / tileSide);
    }
}

// hardware/transposes.py has the figures.
template <typename Shape>
const int64_t* AskAboutTranspose(const char* question, const Shape& shape, uint32_t typeSize,
                                 uint32_t type, uint32_t scratchSize) {
    int64_t sizes[K_MAX_DIM];
    size_t rank = Least(shape.GetDimNum(), K_MAX_DIM);
    for (size_t axis = 0; axis < rank; ++axis) {
        sizes[axis] = shape.GetDim(axis);
    }
    Request request(question);
    return request.Add(type).Add({sizes, rank}).Add(typeSize).Add(scratchSize).AddStack().Ask();
}

}  // namespace sim

template <typename T>
void ConfusionTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                        const LocalTensor<uint8_t>& scratch, TransposeType type,
                        const ConfusionTransposeTiling& tiling) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "it takes elements of 16 or 32 bits");
    using Type = TransposeType;
    int64_t batches = tiling.param1, head = tiling.param3, merged = tiling.param2 * head;
    int64_t rows =
        sim::tileSide * (type == Type::TRANSPOSE_NZ2NZ_012_WITH_N ? tiling.param7 : tiling.param6);
    switch (type) {
        case Type::TRANSPOSE_NZ2ND_0213:
        case Type::TRANSPOSE_NZ2NZ_0213:
            return sim::SwapHeadsAndRows(dst, src, scratch, type == Type::TRANSPOSE_NZ2NZ_0213,
                                         tiling);
        case Type::TRANSPOSE_NZ2NZ_012_WITH_N:
        case Type::TRANSPOSE_NZ2ND_012_WITH_N:
            return sim::RegroupColumns<T>(
                {dst, rows, head, type == Type::TRANSPOSE_NZ2NZ_012_WITH_N},
                {src, rows, merged, true}, scratch, batches, merged);
        case Type::TRANSPOSE_NZ2ND_012_WITHOUT_N:
        case Type::TRANSPOSE_NZ2NZ_012_WITHOUT_N:
            return sim::RegroupColumns<T>(
                {dst, rows, merged, type == Type::TRANSPOSE_NZ2NZ_012_WITHOUT_N},
                {src, rows, head, true}, scratch, batches, merged);
        case Type::TRANSPOSE_ND2ND_ONLY:
            return sim::TransposeMatrix(dst, src, tiling.param1, tiling.param2);
        default:
            sim::Fail("unsupported", "ConfusionTranspose with type %d", static_cast<int>(type));
    }
}

template <typename T>
void ConfusionTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src, TransposeType type,
                        const ConfusionTransposeTiling& tiling) {
    ConfusionTranspose(dst, src, sim::FreeUb(), type, tiling);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<uint8_t>& scratch, TransposeType type,
               const ConfusionTransposeTiling& tiling) {
    ConfusionTranspose(dst, src, scratch, type, tiling);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, TransposeType type,
               const ConfusionTransposeTiling& tiling) {
    ConfusionTranspose(dst, src, type, tiling);
}

// The host's calls. `Shape` is a ge::Shape, whose header a kernel alone cannot use.
template <typename Shape>
void GetTransposeMaxMinTmpSize(const Shape& shape, uint32_t typeSize, uint32_t type, uint32_t& most,
                               uint32_t& least) {
    const int64_t* range = sim::AskAboutTranspose("transpose_scratch", shape, typeSize, type, 0);
    least = range[0];
    most = range[1];
}

template <typename Shape>
void GetTransposeTilingInfo(const Shape& shape, uint32_t scratchSize, uint32_t typeSize,
                            uint32_t type, ConfusionTransposeTiling& tiling) {
    const int64_t* values =
        sim::AskAboutTranspose("transpose_tiling", shape, typeSize, type, scratchSize);
#define ASCEND_PARAMETER(n) tiling.param##n = values[n];
    ASCEND_TRANSPOSE_PARAMETERS(ASCEND_PARAMETER)
#undef ASCEND_PARAMETER
}

// Their earlier names.
template <typename Shape>
void GetConfusionTransposeMaxMinTmpSize(const Shape& shape, uint32_t typeSize, uint32_t type,
                                        uint32_t& most, uint32_t& least) {
    GetTransposeMaxMinTmpSize(shape, typeSize, type, most, least);
}

template <typename Shape>
void GetConfusionTransposeTilingInfo(const Shape& shape, uint32_t scratchSize, uint32_t typeSize,
                                     uint32_t type, ConfusionTransposeTiling& tiling) {
    GetTransposeTilingInfo(shape, scratchSize, typeSize, type, tiling);
}

template <typename Shape>
void GetConfusionTransposeOnlyTilingInfo(const Shape& shape, uint32_t scratchSize,
                                         uint32_t typeSize, ConfusionTransposeTiling& tiling) {
    constexpr auto type = static_cast<uint32_t>(TransposeType::TRANSPOSE_ND2ND_ONLY);
    GetTransposeTilingInfo(shape, scratchSize, typeSize, type, tiling);
}

}  // namespace AscendC

#undef ASCEND_TRANSPOSE_PARAMETERS
