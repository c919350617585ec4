// GlobalTensor, LocalTensor and LocalMemAllocator.
#pragma once

#include "ascendc/shape_info.h"
#include "ascendc/types.h"
#include "sim/runtime.h"

namespace AscendC {
namespace sim {

// What `tensor(i)` gives. It reads the element when converted, and writes it when assigned to.
template <typename T>
class ElementReference {
public:
    explicit ElementReference(Operand element) : element_(element) {}
    ElementReference(const ElementReference&) = default;

    operator T() const { return FromWord<T>(Issue("get_value", {element_})); }
    const ElementReference& operator=(T value) const {
        Issue("set_value", {element_}, {{"value", value}});
        return *this;
    }
    const ElementReference& operator=(const ElementReference& other) const {
        return *this = T(other);
    }
    const ElementReference& operator+=(T value) const { return *this = T(T(*this) + value); }
    const ElementReference& operator-=(T value) const { return *this = T(T(*this) - value); }
    const ElementReference& operator*=(T value) const { return *this = T(T(*this) * value); }
    const ElementReference& operator/=(T value) const { return *this = T(T(*this) / value); }

private:
    Operand element_;
};

// Some bytes of an on-chip buffer: a LocalTensor without its type.
struct LocalBytes {
    static LocalBytes Named(TPosition position, int64_t address, int64_t size, Caller caller,
                            int copy = -1);
    // For calls that take the result of GetPhyAddr: the newest buffer that holds that address.
    static LocalBytes InUb(int64_t address);

    LocalBytes From(int64_t start) const {
        return {position, buffer, bufferAddress, offset + start, size - start};
    }
    int64_t Address() const { return bufferAddress + offset; }

    TPosition position = TPosition::MAX;
    int64_t buffer = -1;
    int64_t bufferAddress = 0;
    int64_t offset = 0;
    int64_t size = 0;
};

constexpr int64_t rememberedBuffers = 128;
inline thread_local LocalBytes recentInUb[rememberedBuffers];
inline thread_local int64_t namedInUb = 0;
inline thread_local int64_t ubInUse = 0;

inline LocalBytes LocalBytes::Named(TPosition position, int64_t address, int64_t size,
                                    Caller caller, int copy) {
    Hardware memory = GetPhyType(position);
    int64_t buffer = NameBuffer(SpaceName(memory), address, size, caller, copy);
    LocalBytes bytes = {position, buffer, address, 0, size};
    if (memory == Hardware::UB) {
        recentInUb[namedInUb++ % rememberedBuffers] = bytes;
        ubInUse = address + size > ubInUse ? RoundUp(address + size, ONE_BLK_SIZE) : ubInUse;
    }
    return bytes;
}

inline LocalBytes LocalBytes::InUb(int64_t address) {
    for (int64_t age = 1; age <= rememberedBuffers && age <= namedInUb; ++age) {
        const LocalBytes& bytes = recentInUb[(namedInUb - age) % rememberedBuffers];
        if (bytes.Address() <= address && address < bytes.Address() + bytes.size) {
            return bytes.From(address - bytes.Address());
        }
    }
    Fail("bounds", "no tensor holds address %lld of UB", static_cast<long long>(address));
}

}  // namespace sim

enum class CacheMode {
    CACHE_MODE_DISABLE,
    CACHE_MODE_NORMAL,
    CACHE_MODE_LAST,
    CACHE_MODE_PERSISTENT
};
enum class CacheRwMode { READ = 1, WRITE, RW };

template <typename T>
class GlobalTensor : public sim::Shaped {
public:
    using PrimType = T;

    void SetGlobalBuffer(T* buffer, uint64_t size = 0) {
        address_ = buffer;
        size_ = size;
    }
    T* GetPhyAddr(uint64_t offset = 0) const {
        return address_ + offset / (8 * sizeof(T) / sim::bitsOf<T>);
    }
    uint64_t GetSize() const { return size_; }

    T GetValue(uint64_t index) const { return (*this)(index); }
    void SetValue(uint64_t index, T value) const { (*this)(index) = value; }
    sim::ElementReference<T> operator()(uint64_t index) const {
        return sim::ElementReference<T>((*this)[index]);
    }

    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor rest;
        rest.SetGlobalBuffer(GetPhyAddr(offset), size_ > offset ? size_ - offset : 0);
        return rest;
    }

    template <typename U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> other;
        other.SetGlobalBuffer(reinterpret_cast<U*>(address_),
                              sim::CountIn<U>(sim::BytesOf<T>(size_)));
        return other;
    }

    // The timing model takes one hint, for the whole argument and launch: reads that pass L2 by.
    template <CacheRwMode access = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode) {
        if (mode == CacheMode::CACHE_MODE_DISABLE && access != CacheRwMode::WRITE) {
            sim::Request("uncached").Add(sim::GlobalOffset(address_)).Tell();
        }
    }

    operator sim::Operand() const {
        return {"gm", sim::ElementName<T>(), 0, sim::GlobalOffset(address_)};
    }

private:
    T* address_ = nullptr;
    uint64_t size_ = 0;
};

template <typename T>
class LocalTensor : public sim::Shaped {
public:
    using PrimType = T;

    LocalTensor() = default;
    explicit LocalTensor(sim::LocalBytes bytes) : bytes_(bytes) {}
    LocalTensor(TPosition position, uint32_t address, uint32_t count,
                sim::Caller caller = sim::Caller::Here())
        : bytes_(sim::LocalBytes::Named(position, address, sim::BytesOf<T>(count), caller)) {}

    uint64_t GetPhyAddr(uint32_t offset = 0) const { return (*this)[offset].bytes_.Address(); }
    int32_t GetPosition() const { return static_cast<int32_t>(bytes_.position); }
    uint32_t GetSize() const { return sim::CountIn<T>(bytes_.size); }
    uint32_t GetLength() const { return bytes_.size; }
    void SetSize(uint32_t count) { bytes_.size = sim::BytesOf<T>(count); }
    void SetBufferLen(uint32_t size) { bytes_.size = size; }

    template <typename U>
    void SetAddrWithOffset(const LocalTensor<U>& other, uint32_t offset) {
        bytes_ = other[offset].Bytes();
    }

    T GetValue(uint32_t index) const { return (*this)(index); }
    template <typename U>
    void SetValue(uint32_t index, U value) const {
        (*this)(index) = static_cast<T>(value);
    }
    sim::ElementReference<T> operator()(uint32_t index) const {
        return sim::ElementReference<T>((*this)[index]);
    }

    LocalTensor operator[](uint32_t offset) const {
        return LocalTensor(bytes_.From(sim::BytesOf<T>(offset)));
    }

    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        return LocalTensor<U>(bytes_);
    }

    const sim::LocalBytes& Bytes() const { return bytes_; }
    Hardware Memory() const { return GetPhyType(bytes_.position); }

    operator sim::Operand() const {
        if (bytes_.buffer < 0) {
            sim::Fail("bounds", "this uses a LocalTensor that has not been given any memory");
        }
        return {sim::SpaceName(Memory()), sim::ElementName<T>(), bytes_.buffer, bytes_.offset};
    }

private:
    sim::LocalBytes bytes_;
};

// Hands out one memory from its start, with no TPipe.
template <Hardware memory = Hardware::UB>
class LocalMemAllocator {
public:
    explicit LocalMemAllocator(uint32_t address = 0) : next_(address) {}

    uint32_t GetCurAddr() const { return next_; }

    template <TPosition position, typename T>
    LocalTensor<T> Alloc(uint32_t count, sim::Caller caller = sim::Caller::Here()) {
        static_assert(GetPhyType(position) == memory, "the position is in another memory");
        int64_t size = sim::RoundUp(sim::BytesOf<T>(count), ONE_BLK_SIZE);
        LocalTensor<T> tensor(sim::LocalBytes::Named(position, next_, size, caller));
        tensor.SetSize(count);
        next_ += size;
        return tensor;
    }
    template <TPosition position, typename T, uint32_t count>
    LocalTensor<T> Alloc(sim::Caller caller = sim::Caller::Here()) {
        return Alloc<position, T>(count, caller);
    }
    template <typename T>
    LocalTensor<T> Alloc(uint32_t count, sim::Caller caller = sim::Caller::Here()) {
        return Alloc<UsualPosition(), T>(count, caller);
    }
    template <typename T, uint32_t count>
    LocalTensor<T> Alloc(sim::Caller caller = sim::Caller::Here()) {
        return Alloc<UsualPosition(), T>(count, caller);
    }

private:
    static constexpr TPosition UsualPosition() {
        constexpr TPosition byMemory[] = {TPosition::GM, TPosition::VECCALC,  TPosition::A1,
                                          TPosition::A2, TPosition::B2,       TPosition::CO1,
                                          TPosition::C2, TPosition::C2PIPE2GM};
        return byMemory[static_cast<int>(memory)];
    }

    uint32_t next_;
};

}  // namespace AscendC
