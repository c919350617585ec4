// Mmad, and the settings of the cube.
#pragma once

#include "ascendc/system.h"
#include "ascendc/tensor.h"

namespace AscendC {

struct MmadParams {
    MmadParams() = default;
    MmadParams(uint16_t m, uint16_t n, uint16_t k, uint8_t unitFlag, bool cmatrixSource,
               bool cmatrixInitVal)
        : m(m),
          n(n),
          k(k),
          unitFlag(unitFlag),
          cmatrixSource(cmatrixSource),
          cmatrixInitVal(cmatrixInitVal) {}
    MmadParams(uint16_t m, uint16_t n, uint16_t k, bool isBias, int32_t fmOffset, bool enSsparse,
               bool enWinogradA, bool enWinogradB)
        : m(m),
          n(n),
          k(k),
          isBias(isBias),
          fmOffset(fmOffset),
          enSsparse(enSsparse),
          enWinogradA(enWinogradA),
          enWinogradB(enWinogradB) {}

    uint16_t m = 0;
    uint16_t n = 0;
    uint16_t k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false;
    bool cmatrixInitVal = true;
    bool kDirectionAlign = false;
    bool disableGemv = false;
    bool isBias = false;  // The old way to add to C.
    // These chips ignore the rest.
    int32_t fmOffset = 0;
    bool enSsparse = false;
    bool enWinogradA = false;
    bool enWinogradB = false;
};

enum class HF32Mode { DISABLE, ENABLE };
enum class HF32TransMode { NEAREST_EVEN, NEAREST_ZERO };

namespace sim {

inline thread_local bool isHF32 = false;

inline bool StartsFromZero(const MmadParams& params) {
    return params.cmatrixInitVal && !params.isBias;
}

// `buffers` are C, A, B and perhaps a bias. U is the type of A's elements.
template <typename U>
void MultiplyMatrices(Span<Operand> buffers, const MmadParams& params, bool startsAnew) {
    constexpr bool isFloat = std::is_same_v<U, float>;
    if (isFloat && isHF32) {
        Fail("unsupported", "Mmad in HF32 mode");
    }
    // Each family ignores the other's switch.
    bool isA2 = IsAscend910B();
    Issue("mmad", buffers,
          {{"m", params.m},
           {"n", params.n},
           {"k", params.k},
           {"init", startsAnew},
           {"unit_flag", params.unitFlag}},
          {params.kDirectionAlign && isFloat && isA2 ? "k_align" : nullptr,
           params.disableGemv && !isA2 ? "disable_gemv" : nullptr});
}

}  // namespace sim

// A bias that is in L0C stands for the old C.
template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b,
          const LocalTensor<V>& bias, const MmadParams& params) {
    if (sim::StartsFromZero(params) || bias.Memory() == Hardware::L0C) {
        sim::MultiplyMatrices<U>({c, a, b}, params, sim::StartsFromZero(params));
    } else {
        sim::MultiplyMatrices<U>({c, a, b, bias.template ReinterpretCast<T>()}, params, true);
    }
}

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b,
          const MmadParams& params) {
    if (params.cmatrixSource) {
        LocalTensor<T> biasTable(TPosition::C2, 0, sim::RoundUp(params.n, 16));
        Mmad(c, a, b, biasTable, params);
    } else {
        sim::MultiplyMatrices<U>({c, a, b}, params, sim::StartsFromZero(params));
    }
}

inline void SetHF32Mode(bool isOn) { sim::isHF32 = isOn; }
inline void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }
inline void SetHF32TransMode(bool) {}
inline void SetHF32TransMode(HF32TransMode) {}

// The order in which the cube makes the fractals of C changes no result.
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}
inline void SetMMLayoutTransform(bool) {}

}  // namespace AscendC
