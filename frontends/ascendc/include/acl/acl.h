// The calls of the host's runtime that programs use around a launch.
//
// There is one device, and every launch and copy has finished when its call returns.
#ifndef ASCEND_DIALECT_ACL_H
#define ASCEND_DIALECT_ACL_H

#include "kernel_operator.h"

using aclError = int;
using aclrtStream = void*;
using aclrtContext = void*;
using aclrtEvent = void*;
using aclFloat16 = uint16_t;

constexpr aclError ACL_SUCCESS = 0;
constexpr aclError ACL_ERROR_NONE = 0;
constexpr aclError ACL_ERROR_INVALID_PARAM = 100000;
constexpr aclError ACL_ERROR_BAD_ALLOC = 200000;

enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST,
    ACL_MEM_MALLOC_HUGE_ONLY,
    ACL_MEM_MALLOC_NORMAL_ONLY
};
enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE
};

namespace AscendC::sim {

// Streams, contexts and events hold nothing, but programs test them against null.
inline aclError MakeHandle(void** handle) {
    static char anything;
    *handle = &anything;
    return ACL_SUCCESS;
}

}  // namespace AscendC::sim

inline aclError aclInit(const char*) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }
inline aclError aclrtSetDevice(int32_t) { return ACL_SUCCESS; }
inline aclError aclrtResetDevice(int32_t) { return ACL_SUCCESS; }
inline aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }
inline const char* aclGetRecentErrMsg() { return nullptr; }

inline aclError aclrtCreateContext(aclrtContext* context, int32_t) {
    return AscendC::sim::MakeHandle(context);
}
inline aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
inline aclError aclrtDestroyContext(aclrtContext) { return ACL_SUCCESS; }

inline aclError aclrtCreateStream(aclrtStream* stream) { return AscendC::sim::MakeHandle(stream); }
inline aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }
inline aclError aclrtDestroyStream(aclrtStream) { return ACL_SUCCESS; }

inline aclError aclrtGetHardwareSyncAddr(void** address) {
    return AscendC::sim::MakeHandle(address);
}

inline aclError aclrtMallocHost(void** pointer, size_t size) {
    *pointer = std::calloc(size, 1);
    return *pointer != nullptr ? ACL_SUCCESS : ACL_ERROR_BAD_ALLOC;
}

inline aclError aclrtFreeHost(void* pointer) {
    std::free(pointer);
    return ACL_SUCCESS;
}

inline aclError aclrtMalloc(void** pointer, size_t size, aclrtMemMallocPolicy,
                            AscendC::sim::Caller caller = AscendC::sim::Caller::Here()) {
    using namespace AscendC::sim;
    *pointer = GlobalPointer(Request("allocate").Add(size).Add(caller).Ask()[0]);
    return ACL_SUCCESS;
}

inline aclError aclrtFree(void* pointer) {
    using namespace AscendC::sim;
    if (pointer == nullptr) {
        return ACL_ERROR_INVALID_PARAM;
    }
    Request("free").Add(GlobalOffset(pointer)).AddStack().Ask();
    return ACL_SUCCESS;
}

// The addresses say which side is the device.
inline aclError aclrtMemcpy(void* dst, size_t room, const void* src, size_t size, aclrtMemcpyKind) {
    using namespace AscendC::sim;
    if (size > room) {
        return ACL_ERROR_INVALID_PARAM;
    }
    Request("host_copy").Add(GlobalOffset(dst)).Add(GlobalOffset(src)).Add(size).AddStack().Ask();
    std::memmove(dst, src, size);
    return ACL_SUCCESS;
}

inline aclError aclrtMemset(void* dst, size_t room, int32_t value, size_t size) {
    using namespace AscendC::sim;
    if (size > room) {
        return ACL_ERROR_INVALID_PARAM;
    }
    Request("host_copy")
        .Add(GlobalOffset(dst))
        .Add(GlobalOffset(nullptr))
        .Add(size)
        .AddStack()
        .Ask();
    std::memset(dst, value, size);
    return ACL_SUCCESS;
}

inline aclError aclrtMemcpyAsync(void* dst, size_t room, const void* src, size_t size,
                                 aclrtMemcpyKind kind, aclrtStream) {
    return aclrtMemcpy(dst, room, src, size, kind);
}

inline aclError aclrtMemsetAsync(void* dst, size_t room, int32_t value, size_t size, aclrtStream) {
    return aclrtMemset(dst, room, value, size);
}

inline float aclFloat16ToFloat(aclFloat16 bits) { return AscendC::sim::FromWord<half>(bits); }
inline aclFloat16 aclFloatToFloat16(float value) { return AscendC::sim::ToWord(half(value)); }

#endif
