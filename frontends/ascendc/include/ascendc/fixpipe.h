// The two ways out of L0C: Fixpipe, and a DataCopy that takes its settings from registers.
#pragma once

#include "ascendc/atomic.h"
#include "ascendc/control.h"
#include "ascendc/cube_tables.h"
#include "ascendc/sync.h"
#include "generated/conversions.h"

// The vendor's compiler declares it outside any namespace.
using AscendC::QuantMode_t;

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
    CO2Layout format;
    bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};
inline constexpr FixpipeConfig CFG_COLUMN_MAJOR = {CO2Layout::COLUMN_MAJOR};

namespace sim {

// What the parameters of both families of chips have.
struct FixpipeFields {
    uint16_t nSize = 0;
    uint16_t mSize = 0;
    uint16_t srcStride = 0;
    uint32_t dstStride = 0;
    bool reluEn = false;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};

}  // namespace sim

struct Nz2NdParams {
    uint16_t ndNum = 1;
    uint16_t srcNdStride = 0;
    uint32_t dstNdStride = 0;
};

struct FixpipeParamsV220 : sim::FixpipeFields, Nz2NdParams {
    FixpipeParamsV220() = default;
    FixpipeParamsV220(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride,
                      bool reluEn)
        : FixpipeFields{nSize, mSize, srcStride, dstStride, reluEn} {}
    FixpipeParamsV220(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride,
                      bool reluEn, QuantMode_t quantPre, uint64_t deqScalar, uint16_t ndNum,
                      uint16_t srcNdStride, uint16_t dstNdStride, uint8_t unitFlag)
        : FixpipeFields{nSize, mSize, srcStride, dstStride, reluEn, quantPre, deqScalar, unitFlag},
          Nz2NdParams{ndNum, srcNdStride, dstNdStride} {}
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 : sim::FixpipeFields {
    FixpipeParamsArch3510() = default;
    FixpipeParamsArch3510(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride)
        : FixpipeFields{nSize, mSize, srcStride, dstStride} {}

    Nz2NdParams params;
    // These choose a vector core's UB.
    uint8_t dualDstCtl = 0;
    bool subBlockId = false;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
using FixpipeParamsC310 = FixpipeParamsArch3510<format>;

struct DataCopyCO12DstParams {
    DataCopyCO12DstParams() = default;
    DataCopyCO12DstParams(uint16_t nSize, uint16_t mSize, uint32_t dstStride, uint16_t srcStride,
                          QuantMode_t quantPre, uint8_t reluPre, bool channelSplit, bool nz2ndEn)
        : nSize(nSize),
          mSize(mSize),
          dstStride(dstStride),
          srcStride(srcStride),
          quantPre(quantPre),
          reluPre(reluPre),
          channelSplit(channelSplit),
          nz2ndEn(nz2ndEn) {}

    uint16_t nSize = 0;
    uint16_t mSize = 0;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0;
    bool channelSplit = false;
    bool nz2ndEn = false;
    uint8_t unitFlag = 0;
    uint8_t sid = 0;
};

namespace sim {

struct FixpipeRegisters {
    Nz2NdParams matrices;
    uint64_t scale = 0;
    LocalTensor<uint64_t> scales;
};

inline thread_local FixpipeRegisters fixpipeRegisters;

// The chip reads scales from the Fixpipe buffer, so a result in L1 may overwrite their source.
inline LocalTensor<uint64_t> StagedScales(Operand dst, const LocalTensor<uint64_t>& scales,
                                          int64_t columns) {
    int64_t size = columns * sizeof(uint64_t);
    bool mayOverlap = std::strcmp(dst.space, "l1") == 0 && scales.Memory() == Hardware::L1;
    if (!mayOverlap || columns % 16 != 0 || size > ChipFigure("fb")) {
        return scales;
    }
    LocalTensor<uint64_t> fixpipeBuffer(TPosition::C2PIPE2GM, 0, columns);
    pipe_barrier(PIPE_FIX);
    LoadTable(fixpipeBuffer, scales, size);
    pipe_barrier(PIPE_FIX);
    return fixpipeBuffer;
}

inline void StoreResults(Operand dst, Operand src, const LocalTensor<uint64_t>& scales,
                         CO2Layout format, const FixpipeFields& fields, Nz2NdParams matrices) {
    if (format == CO2Layout::COLUMN_MAJOR) {
        Fail("unsupported", "Fixpipe with column-major output");
    }
    if (std::strcmp(dst.space, "ub") == 0) {
        Fail("unsupported", "a copy from L0C into UB");
    }
    bool isNz = format == CO2Layout::NZ;
    if (isNz || matrices.ndNum == 1) {
        matrices = {};
    }
    const Conversion& conversion = conversions[fields.quantPre];
    if (conversion.isPerColumn && scales.Bytes().buffer < 0) {
        Fail("bounds", "%s needs a tensor with a scale for each column", conversion.mode);
    }
    Operand buffers[3] = {dst, src};
    if (conversion.isPerColumn) {
        buffers[2] = StagedScales(dst, scales, fields.nSize);
    }
    Field values[] = {{"m", fields.mSize},
                      {"n", fields.nSize},
                      {"src_stride", fields.srcStride},
                      {"dst_stride", fields.dstStride},
                      {"unit_flag", fields.unitFlag},
                      {"matrices", matrices.ndNum},
                      {"src_matrix_stride", matrices.srcNdStride},
                      {"dst_matrix_stride", matrices.dstNdStride},
                      {"scale", fields.deqScalar}};
    size_t valueCount = sizeof(values) / sizeof(Field) - (conversion.hasOneScale ? 0 : 1);
    bool isToGm = std::strcmp(dst.space, "gm") == 0;
    Issue("fixpipe", {buffers, conversion.isPerColumn ? 3u : 2u}, {values, valueCount},
          {conversion.mode, isNz ? "nz" : nullptr,
           isNz && fields.isChannelSplit ? "channel_split" : nullptr,
           fields.reluEn ? "relu" : nullptr, SaturatesFloats() ? "saturate" : nullptr,
           isToGm ? AtomicMode() : nullptr});
}

inline void StoreResults(Operand dst, Operand src, const DataCopyCO12DstParams& params) {
    const FixpipeRegisters& registers = fixpipeRegisters;
    FixpipeFields fields{params.nSize,     params.mSize,        params.srcStride,
                         params.dstStride, params.reluPre != 0, params.quantPre,
                         registers.scale,  params.unitFlag,     params.channelSplit};
    CO2Layout format = params.nz2ndEn ? CO2Layout::ROW_MAJOR : CO2Layout::NZ;
    StoreResults(dst, src, registers.scales, format, fields, registers.matrices);
}

}  // namespace sim

// `Tensor` is GlobalTensor or LocalTensor. `scales` is in L1.
template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR,
          template <typename> class Tensor>
void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const LocalTensor<uint64_t>& scales,
             const FixpipeParamsV220& params) {
    sim::StoreResults(dst, src, scales, config.format, params, params);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR,
          template <typename> class Tensor>
void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsV220& params) {
    sim::StoreResults(dst, src, {}, config.format, params, params);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR,
          template <typename> class Tensor, CO2Layout format>
void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const LocalTensor<uint64_t>& scales,
             const FixpipeParamsArch3510<format>& params) {
    static_assert(format == config.format, "the parameters are for another format of output");
    sim::StoreResults(dst, src, scales, format, params, params.params);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR,
          template <typename> class Tensor, CO2Layout format>
void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src,
             const FixpipeParamsArch3510<format>& params) {
    Fixpipe<T, U, config>(dst, src, {}, params);
}

template <typename T, typename U, template <typename> class Tensor>
void DataCopy(const Tensor<T>& dst, const LocalTensor<U>& src,
              const DataCopyCO12DstParams& params) {
    sim::StoreResults(dst, src, params);
}

inline void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint32_t dstNdStride) {
    sim::fixpipeRegisters.matrices = {ndNum, srcNdStride, dstNdStride};
}

inline void SetFixpipePreQuantFlag(uint64_t word) { sim::fixpipeRegisters.scale = word; }

// `scales` is in the Fixpipe buffer. `isUnitFlag` marks all of L0C as empty.
template <typename T, bool setRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& scales, bool isUnitFlag = false) {
    if (setRelu) {
        sim::Fail("unsupported", "SetFixPipeConfig with setRelu");
    }
    if (isUnitFlag) {
        sim::Request("empty_l0c").Tell();
    }
    sim::fixpipeRegisters.scales = scales.template ReinterpretCast<uint64_t>();
}

// The first tensor is reserved.
template <typename T>
void SetFixPipeConfig(const LocalTensor<T>&, const LocalTensor<T>& scales,
                      bool isUnitFlag = false) {
    SetFixPipeConfig(scales, isUnitFlag);
}

}  // namespace AscendC
