// What the host can learn about the chip. The figures are those of the chip that is simulated.
#ifndef ASCEND_DIALECT_PLATFORM_ASCENDC_H
#define ASCEND_DIALECT_PLATFORM_ASCENDC_H

#include "kernel_operator.h"

namespace fe {
class PlatFormInfos {};
}  // namespace fe

enum class NpuArch : uint32_t {
    DAV_1001 = 1001,
    DAV_2002 = 2002,
    DAV_2201 = 2201,
    DAV_3002 = 3002,
    DAV_3510 = 3510
};

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND910_93, ASCEND950 };
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };

class PlatformAscendC {
public:
    explicit PlatformAscendC(fe::PlatFormInfos*) {}

    uint32_t GetCoreNum() const { return GetCoreNumAiv(); }
    uint32_t GetCoreNumAic() const { return Figure("cube_cores"); }
    uint32_t GetCoreNumAiv() const { return Figure("vector_cores"); }
    // Only chips whose AI cores are not split have vector cores beside them.
    uint32_t GetCoreNumVector() const { return 0; }
    uint32_t GetVecRegLen() const { return AscendC::ONE_REPEAT_BYTE_SIZE; }
    uint32_t GetLibApiWorkSpaceSize() const { return AscendC::sim::systemWorkspaceBytes; }
    NpuArch GetCurNpuArch() const { return static_cast<NpuArch>(Figure("npu_arch")); }

    SocVersion GetSocVersion() const {
        bool is950 = GetCurNpuArch() == NpuArch::DAV_3510;
        return is950 ? SocVersion::ASCEND950 : SocVersion::ASCEND910B;
    }

    void GetCoreMemSize(const CoreMemType& memory, uint64_t& size) const {
        constexpr const char* names[] = {"l0a", "l0b", "l0c", "l1", "l2", "ub", "gm", "fb", "bt"};
        size = memory < CoreMemType::RESERVED ? Figure(names[static_cast<int>(memory)]) : 0;
        if (memory == CoreMemType::UB) {
            size -= reservedBytes_;
        }
    }

    void ReserveLocalMemory(ReservedSize size) { reservedBytes_ = 8192 << static_cast<int>(size); }

    // The blocks to launch, so that each of `slices` has a vector core in a mix kernel.
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) const {
        if (cubeCores == 0 || vectorCores < cubeCores) {
            return slices;
        }
        uint32_t ratio = vectorCores / cubeCores;
        return (slices + ratio - 1) / ratio;
    }

    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubeCores, uint32_t vectorCores) const {
        return CalcTschNumBlocks(slices, cubeCores, vectorCores);
    }

private:
    static uint64_t Figure(const char* name) {
        return AscendC::sim::Request("chip_figure").Add(name).Ask()[0];
    }

    uint64_t reservedBytes_ = 0;
};

// For a host that has no tiling context. The chip is the simulator's, whichever is named.
class PlatformAscendCManager {
public:
    static PlatformAscendC* GetInstance(const char* = nullptr) {
        static PlatformAscendC platform(nullptr);
        return &platform;
    }
};

}  // namespace platform_ascendc

#endif
