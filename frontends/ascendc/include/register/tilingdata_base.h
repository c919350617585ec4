// The macros with which a host defines a tiling struct. docs/abi.md gives its layout.
#ifndef ASCEND_DIALECT_TILINGDATA_BASE_H
#define ASCEND_DIALECT_TILINGDATA_BASE_H

#include "kernel_operator.h"

namespace AscendC::sim {

// A project's kernel is compiled against structs that are written from what these two report.
// `count` is 0 for a field that is not an array.
inline bool DeclareTilingField(const char* owner, const char* name, const char* element,
                               const char* type, int64_t count) {
    Request("tiling_field").Add(owner).Add(name).Add(element).Add(type).Add(count).Tell();
    return true;
}

inline bool DeclareTilingStruct(const char* user, const char* name) {
    Request("tiling_struct").Add(user).Add(name).Tell();
    return true;
}

inline void SaveTiling(void* buffer, size_t capacity, const void* data, size_t size) {
    if (size > capacity) {
        Fail("bounds", "the tiling struct has %zu bytes, but its buffer has %zu", size, capacity);
    }
    std::memcpy(buffer, data, size);
}

}  // namespace AscendC::sim

#define BEGIN_TILING_DATA_DEF(Name)                                            \
    struct alignas(8) Name {                                                   \
        static constexpr const char* ascendName = #Name;                       \
        Name() { std::memset(static_cast<void*>(this), 0, sizeof(*this)); }    \
        size_t GetDataSize() const { return sizeof(*this); }                   \
        void SaveToBuffer(void* buffer, size_t capacity) const {               \
            ::AscendC::sim::SaveTiling(buffer, capacity, this, sizeof(*this)); \
        }

#define END_TILING_DATA_DEF }

#define ASCEND_DECLARE_TILING_FIELD(Type, name, count)                              \
    static inline const bool name##IsDeclared = ::AscendC::sim::DeclareTilingField( \
        ascendName, #name, ::AscendC::sim::ElementName<Type>(), #Type, count)

#define TILING_DATA_FIELD_DEF(Type, name)               \
    Type name;                                          \
    void set_##name(Type value) { this->name = value; } \
    Type get_##name() const { return this->name; }      \
    ASCEND_DECLARE_TILING_FIELD(Type, name, 0);

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name)                                              \
    Type name[count];                                                                             \
    void set_##name(const Type* values) { std::memmove(this->name, values, sizeof(this->name)); } \
    Type* get_##name() { return this->name; }                                                     \
    ASCEND_DECLARE_TILING_FIELD(Type, name, count);

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) \
    alignas(8) Type name;                        \
    ASCEND_DECLARE_TILING_FIELD(Type, name, 0);

// `user` is an operator, or OPERATOR_KEY for the struct of one tiling key. tiling.py reads the
// alias.
#define REGISTER_TILING_DATA_CLASS(user, Struct) \
    using AscendTilingOf##user = Struct;         \
    inline const bool user##HasTiling = ::AscendC::sim::DeclareTilingStruct(#user, #Struct);

#endif
