// c = a * b, by the ways in and out of the cube that `feed`, `start` and `out` choose.
#include "kernel_operator.h"

using namespace AscendC;

enum Feed { Plain, Backwards, FromGm, Squares, Image, ImageRegisters, V2 };
enum Start { Zeros, BiasTensor, BiasTable, Twice, UnitFlag };
enum Out { Rows, Fractals, ByRegisters, Added, ThroughL1 };

constexpr uint16_t m = 32, n = 64, k = 96;
constexpr IsResetLoad3dConfig keepRegisters = {false, false};

template <typename T>
GlobalTensor<T> InGm(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((T*)address);
    return tensor;
}

template <typename T>
void Load(LocalTensor<T> a, LocalTensor<T> b, GlobalTensor<T> aGm, GlobalTensor<T> bGm, int feed) {
    constexpr uint16_t c0 = 32 / sizeof(T), fractal = 16 * c0;
    LocalTensor<T> aL1(TPosition::A1, 0, m * k), bL1(TPosition::B1, 32768, k * n);
    if (feed == FromGm) {  // Both are in fractals already.
        LoadData(a, aGm, LoadData2DParams(0, m * k / fractal, 1, 0, 0, false, 0));
        LoadData(bL1, bGm, LoadData2DParams(0, k * n / fractal, 1, 0, 0, false, 0));
        PipeBarrier<PIPE_ALL>();
        LoadData(b, bL1, LoadData2DParams(0, k * n / fractal, 1, 0, 0, false, 0));
        return;
    }
    // Fill supplies a's last row, as ones.
    uint32_t ones = sizeof(T) == 1 ? 0x01010101 : sizeof(T) == 2 ? 0x3c003c00 : 0x3f800000;
    InitConstValue(aL1[(m - 1) * c0].template ReinterpretCast<uint32_t>(),
                   {k / c0, 1, m - 1, ones});
    DataCopy(aL1, aGm, {1, m - 1, k, 0, k, m, 1, 0});
    DataCopy(bL1, bGm, {2, k / 2, n, k / 2 * n, n, k, 1, k / 2 * c0});
    PipeBarrier<PIPE_ALL>();
    if (feed == V2) {
        LoadData(a, aL1, {0, 0, m / 16, 2, m / 16, m / 16, false, 0});
        LoadData(a[2 * m * c0], aL1, {0, 2, m / 16, k / c0 - 2, m / 16, m / 16, false, 0});
        LoadData(b, bL1, {0, 0, k / 16, n / c0, k / 16, n / 16, true, 0});
    } else if (feed == Image) {
        LoadData3DParamsV2<T> image({}, 1, m, k, k, m, 0, 0, 1, 1, 1, 1, 1, 1, false, false, 0);
        LoadData(a, aL1, image);
        image.l1W = image.mExtension = k;
        image.channelSize = image.kExtension = n;
        LoadData(b, bL1, image);
    } else if (feed == ImageRegisters) {
        const uint8_t pads[4] = {};
        SetFmatrix(1, m, pads, FmatrixMode::FMATRIX_LEFT);
        SetFmatrix(2, k / 2, pads, FmatrixMode::FMATRIX_RIGHT);
        LoadData3DParamsV2<T> image({}, 9, 9, k, k, m, 0, 0, 1, 1, 1, 1, 1, 1, false, false, 0);
        LoadData<T, keepRegisters>(a, aL1, image);
        LoadData3DParamsV2Pro packed;
        packed.channelSize = n;
        packed.fMatrixCtrl = true;
        packed.extConfig = k << 16 | n;
        LoadData(b, bL1, packed);
    } else {
        uint8_t back = feed == Backwards;  // Then both are reversed along k, a fractal at a time.
        for (uint16_t row = 0; row < m / 16; ++row) {
            uint16_t first = row + back * (k / c0 - 1) * (m / 16);
            LoadData(a[row * 16 * k], aL1, {first, k / c0, m / 16, 0, 0, false, back});
        }
        for (uint16_t column = 0; column < n / c0; ++column) {
            uint16_t first = column * (k / c0) + back * (k / c0 - 1);
            if (feed == Plain) {
                LoadData(b[column * fractal], bL1, {first, k / c0, 1, 0, n / 16 - 1, true, 0});
            } else {
                LoadData2dTransposeParams squares(first, k / c0, 1, n / 16 - 1, 0, back);
                LoadDataWithTranspose(b[column * c0 * c0], bL1, squares);
            }
        }
    }
}

template <typename T, typename Sum, typename Result, typename Params = FixpipeParamsV220>
__global__ __cube__ void product(GM_ADDR a, GM_ADDR b, GM_ADDR bias, GM_ADDR words, GM_ADDR c,
                                 int feed, int start, int out, const int64_t mode, int relu) {
    LocalTensor<T> aL0(TPosition::A2, 0, m * k), bL0(TPosition::B2, 0, k * n);
    LocalTensor<Sum> cL0(TPosition::CO1, 0, m * n);
    LocalTensor<Sum> biasL1(TPosition::C1, 65536, n), table(TPosition::C2, 0, n);
    LocalTensor<uint64_t> wordsL1(TPosition::C1, 66560, n), scales(TPosition::C2PIPE2GM, 0, n);
    DataCopy(biasL1, InGm<Sum>(bias), n);
    DataCopy(wordsL1, InGm<uint64_t>(words), n);
    Load(aL0, bL0, InGm<T>(a), InGm<T>(b), feed);
    DataCopy(table, biasL1, n);
    DataCopy(scales, wordsL1, n);
    PipeBarrier<PIPE_ALL>();

    uint8_t unitFlag = start == UnitFlag ? 3 : 0;
    MmadParams sizes(m, n, k, unitFlag, start == BiasTable, start == Zeros || start >= Twice);
    start == BiasTensor ? Mmad(cL0, aL0, bL0, table, sizes) : Mmad(cL0, aL0, bL0, sizes);
    if (start == Twice) {
        PipeBarrier<PIPE_M>();
        Mmad(cL0, aL0, bL0, {m, n, k, true, 0, false, false, false});
    }
    if (unitFlag == 0) {
        PipeBarrier<PIPE_ALL>();
    }

    const QuantMode_t modes[] = {NoQuant, F322F16, DEQF16, VDEQF16};
    Params params;
    params.nSize = n;
    params.mSize = params.srcStride = m;
    params.dstStride = n;
    params.quantPre = modes[mode];
    params.deqScalar = InGm<uint64_t>(words).GetValue(0);
    params.reluEn = relu;
    params.unitFlag = unitFlag;
    GlobalTensor<Result> cGm = InGm<Result>(c);
    if (out == ByRegisters) {
        SetFixPipeConfig(scales);
        SetFixpipePreQuantFlag(params.deqScalar);
        SetFixpipeNz2ndFlag(2, 1, m / 2 * n);
        DataCopy(cGm, cL0, {n, m / 2, n, m, params.quantPre, uint8_t(relu), false, true});
    } else if (out == Rows || out == Added) {
        out == Added ? SetAtomicAdd<Result>() : SetAtomicNone();
        Fixpipe(cGm, cL0, wordsL1, params);
    } else if constexpr (std::is_same_v<Params, FixpipeParamsV220>) {
        params.dstStride = m * sizeof(Result) / 2;
        if (out == Fractals) {
            Fixpipe<Result, Sum, CFG_NZ>(cGm, cL0, params);
        } else {
            LocalTensor<Result> cL1(TPosition::C1, 66560, m * n);  // Over the scales.
            Fixpipe<Result, Sum, CFG_NZ>(cL1, cL0, wordsL1, params);
            PipeBarrier<PIPE_ALL>();
            DataCopy(cGm, cL1, m * n);
        }
    }
}
