// Compare and Select, and the compare-mask register between them.
#pragma once

#include "ascendc/vector.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

namespace sim {

inline Operand CmpMask() {
    int64_t cmpMask = NameBuffer("cmpmask", 0, 16, Caller::Here());
    return {"cmpmask", ElementName<uint8_t>(), cmpMask, 0};
}

// Two forms of Select find a scalar or an address in the register. They read it where it came from.
inline thread_local LocalBytes cmpMaskSource;

template <typename T>
T ValueInCmpMask() {
    OnScalarUnit scope;
    return LocalTensor<T>(cmpMaskSource).GetValue(0);
}

template <typename T>
LocalTensor<uint8_t> AsBytes(const LocalTensor<T>& tensor) {
    return tensor.template ReinterpretCast<uint8_t>();
}

inline VectorCall CompareCall(const char* op, CMPMODE mode, Lanes lanes) {
    constexpr const char* names[] = {"lt", "gt", "eq", "le", "ge", "ne"};
    return VectorCall(op, lanes).Mode(names[static_cast<int>(mode)]);
}

// A comparison ignores the mask's bits.
template <bool isSetMask, typename T>
Lanes WholeRepeats(Mask mask, int64_t repeat) {
    Lanes lanes = Masked<isSetMask, T>(mask, repeat);
    return {lanesOf<T>, lanes.isCounter ? RoundUp(lanes.count, lanesOf<T>) / lanesOf<T> : repeat};
}

inline VectorCall SelectCall(SELMODE mode, Lanes lanes) {
    if (mode == SELMODE::VSEL_TENSOR_SCALAR_MODE) {
        Fail("bounds", "Select in VSEL_TENSOR_SCALAR_MODE takes a scalar, but is given a tensor");
    }
    return VectorCall("vselect", lanes).Mode("first_bits", mode == SELMODE::VSEL_CMPMASK_SPR);
}

template <typename T>
VectorCall SelectCall(SELMODE mode, Lanes lanes, T scalar) {
    if (mode != SELMODE::VSEL_TENSOR_SCALAR_MODE) {
        Fail("bounds", "Select takes a scalar only in VSEL_TENSOR_SCALAR_MODE");
    }
    return VectorCall("vselects", lanes).Set("scalar", scalar);
}

}  // namespace sim

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, uint32_t count) {
    sim::CompareCall("vcompare", mode, sim::Counted(count)).Issue({sim::AsBytes(dst), src0, src1});
}

template <typename T, typename U, bool isSetMask = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE mode, sim::Mask mask, uint8_t repeat, const BinaryRepeatParams& params) {
    sim::CompareCall("vcompare", mode, sim::WholeRepeats<isSetMask, T>(mask, repeat))
        .SrcStrides(params)
        .Issue({sim::AsBytes(dst), src0, src1});
}

template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE mode, sim::Mask mask,
             const BinaryRepeatParams& params) {
    sim::CompareCall("vcompare", mode, sim::WholeRepeats<isSetMask, T>(mask, 1))
        .SrcStrides(params)
        .Issue({sim::CmpMask(), src0, src1});
}

template <typename T, typename U>
void Compares(const LocalTensor<U>& dst, const LocalTensor<T>& src, sim::Exactly<T> scalar,
              CMPMODE mode, uint32_t count) {
    sim::CompareCall("vcompares", mode, sim::Counted(count))
        .Set("scalar", scalar)
        .Issue({sim::AsBytes(dst), src});
}

template <typename T, typename U, bool isSetMask = true>
void Compares(const LocalTensor<U>& dst, const LocalTensor<T>& src, sim::Exactly<T> scalar,
              CMPMODE mode, sim::Mask mask, uint8_t repeat, const UnaryRepeatParams& params) {
    sim::CompareCall("vcompares", mode, sim::WholeRepeats<isSetMask, T>(mask, repeat))
        .Set("scalar", scalar)
        .SrcStrides(params.srcBlkStride, params.srcRepStride)
        .Issue({sim::AsBytes(dst), src});
}

template <typename T>
void GetCmpMask(const LocalTensor<T>& dst) {
    PipeBarrier<PIPE_V>();
    sim::Issue("move_cmp_mask", {sim::AsBytes(dst), sim::CmpMask()});
}

template <typename T>
void SetCmpMask(const LocalTensor<T>& src) {
    sim::cmpMaskSource = src.Bytes();
    sim::Issue("move_cmp_mask", {sim::CmpMask(), sim::AsBytes(src)});
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, uint32_t count) {
    sim::SelectCall(mode, sim::Counted(count)).Issue({dst, sim::AsBytes(bits), src0, src1});
}

template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src0,
            const LocalTensor<T>& src1, SELMODE mode, sim::Mask mask, uint8_t repeat,
            const BinaryRepeatParams& params) {
    sim::SelectCall(mode, sim::Masked<isSetMask, T>(mask, repeat))
        .Strides(params)
        .Issue({dst, sim::AsBytes(bits), src0, src1});
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src,
            sim::Exactly<T> scalar, SELMODE mode, uint32_t count) {
    sim::SelectCall(mode, sim::Counted(count), scalar).Issue({dst, sim::AsBytes(bits), src});
}

template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src,
            sim::Exactly<T> scalar, SELMODE mode, sim::Mask mask, uint8_t repeat,
            const BinaryRepeatParams& params) {
    sim::SelectCall(mode, sim::Masked<isSetMask, T>(mask, repeat), scalar)
        .DstStrides(params.dstBlkStride, params.dstRepStride)
        .SrcStrides(params.src0BlkStride, params.src0RepStride)
        .Issue({dst, sim::AsBytes(bits), src});
}

// SetCmpMask has given it the scalar.
template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& src,
            uint8_t repeat, const BinaryRepeatParams& params) {
    Select<T, U, false>(dst, bits, src, sim::ValueInCmpMask<T>(), SELMODE::VSEL_TENSOR_SCALAR_MODE,
                        MASK_PLACEHOLDER, repeat, params);
}

// The register holds the bits, or in VSEL_TENSOR_TENSOR_MODE their address.
template <typename T, SELMODE mode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
            uint8_t repeat, const BinaryRepeatParams& params) {
    sim::Operand bits = sim::CmpMask();
    if (mode == SELMODE::VSEL_TENSOR_TENSOR_MODE) {
        bits = LocalTensor<uint8_t>(sim::LocalBytes::InUb(sim::ValueInCmpMask<uint32_t>()));
    }
    sim::SelectCall(mode, sim::LanesInRegister(sim::lanesOf<T>, repeat))
        .Strides(params)
        .Issue({dst, bits, src0, src1});
}

}  // namespace AscendC
