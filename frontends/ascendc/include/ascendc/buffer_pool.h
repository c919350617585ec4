// TBufPool: a part of a TPipe's memory, which stages of a kernel can take in turn.
#pragma once

#include "ascendc/pipe.h"

namespace AscendC {

template <TPosition poolPosition, uint32_t mostBuffers = 4>
class TBufPool {
public:
    static constexpr TPosition position = poolPosition;

    template <typename Queue>
    bool InitBuffer(Queue& queue, uint8_t count, uint32_t size,
                    sim::Caller caller = sim::Caller::Here()) {
        if (used_ + count > mostBuffers) {
            sim::Fail("bounds", "this TBufPool has at most %u buffers", mostBuffers);
        }
        queue.Own(buffers_ + used_, count);
        for (int copy = 0; copy < count; ++copy) {
            sim::LocalBytes bytes = Named(Queue::position, size, caller, count > 1 ? copy : -1);
            buffers_[used_++] = {bytes, true, {}, {}};
        }
        return true;
    }

    template <TPosition where>
    bool InitBuffer(TBuf<where>& buffer, uint32_t size, sim::Caller caller = sim::Caller::Here()) {
        buffer.Own(Named(where, size, caller, -1));
        return true;
    }

    template <typename Pool>
    bool InitBufPool(Pool& pool, uint32_t size) {
        pool.Own(Take(size), size);
        return true;
    }

    template <typename Pool, typename Shared>
    bool InitBufPool(Pool& pool, uint32_t size, Shared& shared) {
        return GetTPipePtr()->InitBufPool(pool, size, shared);
    }

    // Waits for all work. The buffers may be used again, or the memory be handed out anew.
    void Reset() {
        for (uint32_t i = 0; buffers_ != nullptr && i < mostBuffers; ++i) {
            GetTPipePtr()->Wait(buffers_[i].freed);
        }
        sim::Issue("pipe_barrier", {}, {}, {"ALL"});
        used_ = 0;
        next_ = start_;
    }

    void Own(int64_t start, uint32_t size) {
        buffers_ = GetTPipePtr()->LendBuffers(mostBuffers);
        next_ = start_ = start;
        size_ = sim::RoundUp(size, ONE_BLK_SIZE);
        used_ = 0;
    }

    // For pools of the user's own, which place their buffers themselves.
    void Init() { used_ = 0; }
    TBufHandle GetBufHandle(uint8_t index) const {
        if (buffers_ == nullptr || index >= mostBuffers) {
            sim::Fail("bounds", "this pool has no buffer %d; InitBufPool gives it %u", index,
                      mostBuffers);
        }
        return buffers_ + index;
    }
    uint32_t GetCurAddr() const { return next_; }
    void SetCurAddr(uint32_t address) { next_ = address; }
    uint8_t GetCurBufSize() const { return used_; }
    void SetCurBufSize(uint8_t count) { used_ = count; }

    int64_t Start() const { return start_; }
    int64_t Size() const { return size_; }

private:
    int64_t Take(uint32_t size) {
        int64_t address = next_;
        next_ += sim::RoundUp(size, ONE_BLK_SIZE);
        if (next_ > start_ + size_) {
            sim::Fail("bounds", "this needs %lld bytes of a TBufPool, which has %lld",
                      static_cast<long long>(next_ - start_), static_cast<long long>(size_));
        }
        return address;
    }

    sim::LocalBytes Named(TPosition where, uint32_t size, sim::Caller caller, int copy) {
        return sim::LocalBytes::Named(where, Take(size), sim::RoundUp(size, ONE_BLK_SIZE), caller,
                                      copy);
    }

    sim::QueueBuffer* buffers_ = nullptr;
    uint32_t used_ = 0;
    int64_t start_ = 0;
    int64_t size_ = 0;
    int64_t next_ = 0;
};

}  // namespace AscendC

// Within a class, makes it a pool that has its own InitBuffer.
#define EXTERN_IMPL_BUFPOOL(Class, where, mostBuffers)                                            \
private:                                                                                          \
    ::AscendC::TBufPool<where, mostBuffers> ascendPool_;                                          \
                                                                                                  \
public:                                                                                           \
    static constexpr ::AscendC::TPosition position = where;                                       \
    void Init() { ascendPool_.Init(); }                                                           \
    void Reset() { ascendPool_.Reset(); }                                                         \
    ::AscendC::TBufHandle GetBufHandle(uint8_t index) { return ascendPool_.GetBufHandle(index); } \
    uint32_t GetCurAddr() { return ascendPool_.GetCurAddr(); }                                    \
    void SetCurAddr(uint32_t address) { ascendPool_.SetCurAddr(address); }                        \
    uint8_t GetCurBufSize() { return ascendPool_.GetCurBufSize(); }                               \
    void SetCurBufSize(uint8_t count) { ascendPool_.SetCurBufSize(count); }                       \
    void Own(int64_t start, uint32_t size) { ascendPool_.Own(start, size); }                      \
    int64_t Start() const { return ascendPool_.Start(); }                                         \
    int64_t Size() const { return ascendPool_.Size(); }
