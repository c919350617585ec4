// TPipe, which hands out on-chip memory and event ids, and TBuf.
#pragma once

#include "ascendc/sync.h"
#include "ascendc/tensor.h"

namespace AscendC {

class TPipe;

namespace sim {

inline thread_local TPipe* currentPipe = nullptr;

// A flag that has been set and not yet waited for.
struct PendingFlag {
    HardEvent event = HardEvent::MAX;
    TEventID id = -1;
};

// One buffer of a queue. The TPipe owns it, since it may outlive the queue.
struct QueueBuffer {
    LocalBytes bytes;
    bool isFree = true;
    PendingFlag filled;  // From EnQue to DeQue.
    PendingFlag freed;   // From FreeTensor to AllocTensor.
};

}  // namespace sim

using TBufHandle = sim::QueueBuffer*;

template <TPosition position = TPosition::VECCALC>
class TBuf {
public:
    template <typename T>
    LocalTensor<T> Get() const {
        return GetWithOffset<T>(sim::CountIn<T>(bytes_.size), 0);
    }

    template <typename T>
    LocalTensor<T> Get(uint32_t count) const {
        return GetWithOffset<T>(count, 0);
    }

    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t count, uint32_t byteOffset) const {
        LocalTensor<T> tensor(bytes_.From(byteOffset));
        tensor.SetSize(count);
        return tensor;
    }

    void Own(sim::LocalBytes bytes) { bytes_ = bytes; }

    // For a pool of the user's own.
    void InitStartBufHandle(TBufHandle, uint8_t, uint32_t) {}
    template <typename Pool>
    void InitBufHandle(Pool*, uint32_t, TBufHandle, uint32_t address, uint32_t size,
                       sim::Caller caller = sim::Caller::Here()) {
        Own(sim::LocalBytes::Named(position, address, size, caller));
    }

private:
    sim::LocalBytes bytes_;
};

class TPipe {
public:
    TPipe() { Init(); }
    TPipe(const TPipe&) = delete;
    TPipe& operator=(const TPipe&) = delete;
    ~TPipe() {
        Destroy();
        if (sim::currentPipe == this) {
            sim::currentPipe = nullptr;
        }
    }

    void Init() {
        sim::currentPipe = this;
        isLive_ = true;
        ForgetAll();
    }

    void Destroy() {
        if (isLive_) {
            Reset();
            isLive_ = false;
        }
    }

    // Waits for all work, and takes back every buffer and id.
    void Reset() {
        for (int i = 0; i < bufferCount_; ++i) {
            Wait(buffers_[i].freed);
        }
        for (int i = 0; i < lentCount_; ++i) {
            Wait(lent_[i].freed);
        }
        sim::Issue("pipe_barrier", {}, {}, {"ALL"});
        ForgetAll();
    }

    template <typename Queue>
    bool InitBuffer(Queue& queue, uint8_t count, uint32_t size,
                    sim::Caller caller = sim::Caller::Here()) {
        if (bufferCount_ + count > maxBuffers) {
            sim::Fail("bounds", "a TPipe has at most %d buffers", maxBuffers);
        }
        queue.Own(&buffers_[bufferCount_], count);
        for (int copy = 0; copy < count; ++copy) {
            sim::LocalBytes bytes = Take(Queue::position, size, caller, count > 1 ? copy : -1);
            buffers_[bufferCount_++] = {bytes, true, {}, {}};
        }
        return true;
    }

    template <TPosition position>
    bool InitBuffer(TBuf<position>& buffer, uint32_t size,
                    sim::Caller caller = sim::Caller::Here()) {
        buffer.Own(Take(position, size, caller, -1));
        return true;
    }

    template <typename Pool>
    bool InitBufPool(Pool& pool, uint32_t size) {
        int64_t& next = next_[static_cast<int>(GetPhyType(Pool::position))];
        pool.Own(next, size);
        next += pool.Size();
        return true;
    }

    template <typename Pool, typename Shared>
    bool InitBufPool(Pool& pool, uint32_t size, const Shared& shared) {
        if (size > shared.Size()) {
            sim::Fail("bounds", "a TBufPool of %u bytes cannot share one of %lld", size,
                      static_cast<long long>(shared.Size()));
        }
        pool.Own(shared.Start(), size);
        return true;
    }

    // For a pool's queues, whose flags may outlive the pool.
    sim::QueueBuffer* LendBuffers(int count) {
        if (lentCount_ + count > maxLent) {
            sim::Fail("unsupported", "a TPipe whose pools have more than %d buffers", maxLent);
        }
        for (int i = 0; i < count; ++i) {
            lent_[lentCount_++] = {};
        }
        return &lent_[lentCount_ - count];
    }

    // The lowest free id, which stays free.
    TEventID FetchEventID(HardEvent event) const {
        for (TEventID id = 0; id < eventIds; ++id) {
            if ((takenIds_[static_cast<int>(event)] >> id & 1) == 0) {
                return id;
            }
        }
        sim::Fail("flag", "all %d ids of event %s are in use", eventIds, sim::EventName(event));
    }

    template <HardEvent event>
    TEventID FetchEventID() const {
        return FetchEventID(event);
    }

    template <HardEvent event>
    TEventID AllocEventID() {
        return TakeId(event);
    }

    template <HardEvent event>
    void ReleaseEventID(TEventID id) {
        ReleaseId(event, id);
    }

    // For queues: sets a flag with an id from the pool, which Wait gives back.
    sim::PendingFlag Set(HardEvent event) {
        if (event == HardEvent::MAX) {
            return {};
        }
        TEventID id = TakeId(event);
        sim::SetFlag(event, id);
        return {event, id};
    }

    void Wait(sim::PendingFlag& flag) {
        if (flag.id >= 0) {
            sim::WaitFlag(flag.event, flag.id);
            ReleaseId(flag.event, flag.id);
            flag = {};
        }
    }

    // The first address of a memory that has not been handed out.
    uint32_t FirstFreeAddress(Hardware memory) const { return next_[static_cast<int>(memory)]; }

private:
    static constexpr int maxBuffers = 64;
    static constexpr int maxLent = 256;
    static constexpr int eventIds = 8;

    void ForgetAll() {
        bufferCount_ = lentCount_ = 0;
        std::memset(next_, 0, sizeof(next_));
        std::memset(takenIds_, 0, sizeof(takenIds_));
        // The vendor's TPipe keeps ids 0 to 2 of this event for itself.
        takenIds_[static_cast<int>(HardEvent::M_MTE1)] = 0b111;
    }

    sim::LocalBytes Take(TPosition position, uint32_t size, sim::Caller caller, int copy) {
        int64_t& next = next_[static_cast<int>(GetPhyType(position))];
        int64_t rounded = sim::RoundUp(size, ONE_BLK_SIZE);
        sim::LocalBytes bytes = sim::LocalBytes::Named(position, next, rounded, caller, copy);
        next += rounded;
        return bytes;
    }

    TEventID TakeId(HardEvent event) {
        TEventID id = FetchEventID(event);
        takenIds_[static_cast<int>(event)] |= 1 << id;
        return id;
    }

    void ReleaseId(HardEvent event, TEventID id) {
        takenIds_[static_cast<int>(event)] &= ~(1 << id);
    }

    bool isLive_;
    int bufferCount_;
    sim::QueueBuffer buffers_[maxBuffers];
    int lentCount_;
    sim::QueueBuffer lent_[maxLent];
    int64_t next_[static_cast<int>(Hardware::MAX)];
    uint8_t takenIds_[static_cast<int>(HardEvent::MAX)];
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() {
    if (AscendC::sim::currentPipe == nullptr) {
        AscendC::sim::Fail("bounds", "this needs a TPipe, and the kernel has not made one");
    }
    return AscendC::sim::currentPipe;
}

namespace AscendC {
using ::GetTPipePtr;
}
