// A kernel's tiling data and tiling key.
#pragma once

#include "sim/runtime.h"

namespace AscendC::sim {

template <typename T>
T ReadTiling(const void* tiling) {
    long long size = Request("bytes_from").Add(GlobalOffset(tiling)).Ask()[0];
    if (size < static_cast<long long>(sizeof(T))) {
        Fail("bounds", "the tiling data has %lld bytes, but its struct needs %zu", size, sizeof(T));
    }
    T data;
    std::memcpy(static_cast<void*>(&data), tiling, sizeof(T));
    return data;
}

inline bool TilingKeyIs(uint64_t key) { return Request("tiling_key_is").Add(key).Ask()[0] != 0; }

template <typename... Keys>
bool TilingKeyIsAny(Keys... keys) {
    return (TilingKeyIs(keys) || ...);
}

}  // namespace AscendC::sim

#define REGISTER_TILING_DEFAULT(Struct) using AscendDefaultTiling = Struct
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, tiling) \
    Struct name = ::AscendC::sim::ReadTiling<Struct>(tiling)
#define GET_TILING_DATA(name, tiling) GET_TILING_DATA_WITH_STRUCT(AscendDefaultTiling, name, tiling)
#define GET_TILING_DATA_MEMBER(Struct, member, name, tiling)  \
    GET_TILING_DATA_WITH_STRUCT(Struct, name##Whole, tiling); \
    auto& name = name##Whole.member
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, tiling) \
    GET_TILING_DATA_WITH_STRUCT(Struct, name##Whole, tiling); \
    Struct* name = &name##Whole
#define __tiling_data_ptr__

// These tell the vendor's build how large the structs are.
#define REGISTER_TILING_FOR_TILINGKEY(condition, Struct)
#define REGISTER_NONE_TILING

#define TILING_KEY_IS(key) (::AscendC::sim::TilingKeyIs(key))
#define TILING_KEY_LIST(...) (::AscendC::sim::TilingKeyIsAny(__VA_ARGS__))
