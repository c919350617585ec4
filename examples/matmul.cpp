// c = a * b, in f16 and row-major, for any m, n and k. The blocks take the tiles of c in turn.
// While the cube multiplies one slice of k, the next is loaded into the other half of L1 and L0.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t tileM = 64, tileN = 64, tileK = 64;
constexpr uint32_t fractal = BLOCK_CUBE * BLOCK_CUBE;

__aicore__ inline uint32_t AtMost(uint32_t size, uint32_t limit) {
    return size < limit ? size : limit;
}

__aicore__ inline uint32_t Fractals(uint32_t size) { return (size + BLOCK_CUBE - 1) / BLOCK_CUBE; }

// From rows that are `stride` apart in GM to NZ in L1.
__aicore__ inline void LoadL1(const LocalTensor<half>& dst, const GlobalTensor<half>& src,
                              uint32_t rows, uint32_t columns, uint32_t stride) {
    DataCopy(dst, src, Nd2NzParams(1, rows, columns, 0, stride, Fractals(rows) * BLOCK_CUBE, 1, 0));
}

// L0A and L0B both take fractals row by row. Those of L0B are transposed.
__aicore__ inline void LoadL0(const LocalTensor<half>& dst, const LocalTensor<half>& src,
                              uint32_t rows, uint32_t columns, bool transposes) {
    for (uint32_t row = 0; row < Fractals(rows); ++row) {
        LoadData2DParams params(row, Fractals(columns), Fractals(rows), 0, 0, transposes, 0);
        LoadData(dst[row * Fractals(columns) * fractal], src, params);
    }
}

extern "C" __global__ __cube__ void matmul(GM_ADDR a, GM_ADDR b, GM_ADDR c, uint32_t m, uint32_t n,
                                           uint32_t k) {
    GlobalTensor<half> aGm, bGm, cGm;
    aGm.SetGlobalBuffer((__gm__ half*)a, m * k);
    bGm.SetGlobalBuffer((__gm__ half*)b, k * n);
    cGm.SetGlobalBuffer((__gm__ half*)c, m * n);
    LocalMemAllocator<Hardware::L1> l1;
    LocalTensor<half> aL1 = l1.Alloc<half>(2 * tileM * tileK);
    LocalTensor<half> bL1 = l1.Alloc<half>(2 * tileK * tileN);
    LocalTensor<half> aL0(TPosition::A2, 0, 2 * tileM * tileK);
    LocalTensor<half> bL0(TPosition::B2, 0, 2 * tileK * tileN);
    LocalTensor<float> cL0(TPosition::CO1, 0, tileM * tileN);

    // Every buffer starts out free. The id of a flag is the half that it guards.
    for (int side = 0; side < 2; ++side) {
        SetFlag<HardEvent::MTE1_MTE2>(side);
        SetFlag<HardEvent::M_MTE1>(side);
    }
    SetFlag<HardEvent::FIX_M>(0);

    uint32_t across = (n + tileN - 1) / tileN, down = (m + tileM - 1) / tileM, side = 0;
    for (uint32_t tile = GetBlockIdx(); tile < down * across; tile += GetBlockNum()) {
        uint32_t top = tile / across * tileM, left = tile % across * tileN;
        uint32_t rows = AtMost(m - top, tileM), columns = AtMost(n - left, tileN);
        uint32_t paddedRows = Fractals(rows) * BLOCK_CUBE;
        WaitFlag<HardEvent::FIX_M>(0);
        for (uint32_t start = 0; start < k; start += tileK, side ^= 1) {
            uint32_t depth = AtMost(k - start, tileK);
            uint32_t aAt = side * tileM * tileK, bAt = side * tileK * tileN;
            WaitFlag<HardEvent::MTE1_MTE2>(side);
            LoadL1(aL1[aAt], aGm[top * k + start], rows, depth, k);
            LoadL1(bL1[bAt], bGm[start * n + left], depth, columns, n);
            SetFlag<HardEvent::MTE2_MTE1>(side);

            WaitFlag<HardEvent::MTE2_MTE1>(side);
            WaitFlag<HardEvent::M_MTE1>(side);
            LoadL0(aL0[aAt], aL1[aAt], rows, depth, false);
            LoadL0(bL0[bAt], bL1[bAt], depth, columns, true);
            SetFlag<HardEvent::MTE1_MTE2>(side);
            SetFlag<HardEvent::MTE1_M>(side);

            // With m = 1 the cube would read a as a vector, so m is padded.
            WaitFlag<HardEvent::MTE1_M>(side);
            MmadParams sizes(paddedRows, columns, depth, 0, false, /*cmatrixInitVal=*/start == 0);
            Mmad(cL0, aL0[aAt], bL0[bAt], sizes);
            PipeBarrier<PIPE_M>();  // A small Mmad may overlap the next.
            SetFlag<HardEvent::M_MTE1>(side);
        }
        SetFlag<HardEvent::M_FIX>(0);

        WaitFlag<HardEvent::M_FIX>(0);
        FixpipeParamsV220 store(columns, rows, paddedRows, n, /*reluEn=*/false);
        store.quantPre = QuantMode_t::F322F16;
        Fixpipe(cGm[top * n + left], cL0, store);
        SetFlag<HardEvent::FIX_M>(0);
    }

    WaitFlag<HardEvent::FIX_M>(0);
    for (int side = 0; side < 2; ++side) {
        WaitFlag<HardEvent::MTE1_MTE2>(side);
        WaitFlag<HardEvent::M_MTE1>(side);
    }
}
