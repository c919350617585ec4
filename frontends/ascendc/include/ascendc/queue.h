// TQue and TQueBind. A queue is only buffers and flags, so a kernel may also use its tensors in
// ways that no queue was meant for, and the checker judges what really happens.
#pragma once

#include "ascendc/pipe.h"

namespace AscendC {
namespace sim {

// The pipe that fills a queue's buffers, and the pipe that empties them.
struct QueuePipes {
    pipe_t producer;
    pipe_t consumer;
};

constexpr QueuePipes PipesOf(TPosition source, TPosition destination) {
    Hardware from = GetPhyType(source);
    Hardware to = GetPhyType(destination);
    if (from == Hardware::L0C || to == Hardware::L0C) {
        return {PIPE_M, PIPE_FIX};
    }
    if (to == Hardware::L1) {
        return {from == Hardware::UB ? PIPE_MTE3 : PIPE_MTE2, PIPE_MTE1};
    }
    if (to == Hardware::FIXBUF) {
        return {PIPE_FIX, PIPE_FIX};
    }
    if (from == Hardware::L1) {
        return {PIPE_MTE1, PIPE_M};
    }
    bool isLoaded = from == Hardware::GM || source == TPosition::VECIN;
    bool isStored = to == Hardware::GM || destination == TPosition::VECOUT;
    return {isLoaded ? PIPE_MTE2 : PIPE_V, isStored ? PIPE_MTE3 : PIPE_V};
}

// No event, if both are one pipe.
inline HardEvent QueueEvent(pipe_t from, pipe_t to) {
    return from == to ? HardEvent::MAX : EventBetween(from, to);
}

// A TQue names only the position of its buffers. These are the two ends that it stands for.
constexpr TPosition SourceOf(TPosition position) {
    switch (GetPhyType(position)) {
        case Hardware::UB:
            return position == TPosition::VECIN ? TPosition::GM : position;
        case Hardware::L0C:
            return position;
        case Hardware::L1:
            return TPosition::GM;
        default:
            return TPosition::A1;
    }
}

constexpr TPosition DestinationOf(TPosition position) {
    bool isStored = position == TPosition::VECOUT || position == TPosition::CO1;
    return isStored ? TPosition::GM : position;
}

// All of a queue that does not depend on its template arguments.
class Queue {
public:
    Queue(QueuePipes pipes, int32_t depth) : pipes_(pipes), depth_(depth) {}

    void Own(QueueBuffer* buffers, int count) {
        buffers_ = buffers;
        count_ = count;
        cursor_ = queued_ = 0;
    }

    bool HasTensorInQue() const { return queued_ > 0; }
    bool VacantInQue() const { return queued_ < depth_; }
    int32_t GetTensorCountInQue() const { return queued_; }

    bool HasIdleBuffer() const {
        for (int i = 0; i < count_; ++i) {
            if (buffers_[i].isFree) {
                return true;
            }
        }
        return false;
    }

    void FreeAllEvent() {
        for (int i = 0; i < count_; ++i) {
            GetTPipePtr()->Wait(buffers_[i].freed);
        }
    }

protected:
    LocalBytes Allocate() {
        if (count_ == 0) {
            Fail("bounds",
                 "this queue has no buffers, because InitBuffer has not been called on it");
        }
        if (!HasIdleBuffer()) {
            Fail("deadlock",
                 "deadlock: AllocTensor waits for a free buffer, but the queue has %d and none has "
                 "been freed\n"
                 "fix: call FreeTensor sooner, or give InitBuffer more buffers",
                 count_);
        }
        while (!buffers_[cursor_].isFree) {
            cursor_ = (cursor_ + 1) % count_;
        }
        QueueBuffer& buffer = buffers_[cursor_];
        cursor_ = (cursor_ + 1) % count_;
        buffer.isFree = false;
        GetTPipePtr()->Wait(buffer.freed);
        return buffer.bytes;
    }

    void Push(const LocalBytes& bytes, QueuePipes pipes) {
        QueueBuffer& buffer = Holding(bytes, "EnQue");
        if (queued_ == (depth_ == 0 ? count_ : depth_) || queued_ == longest) {
            Fail("flag",
                 "EnQue finds the queue full, since its depth is %d\n"
                 "fix: call DeQue sooner, or declare a deeper queue",
                 depth_);
        }
        buffer.filled = GetTPipePtr()->Set(QueueEvent(pipes.producer, pipes.consumer));
        order_[queued_++] = &buffer;
    }

    // The oldest tensor, or in a queue of depth 0 the one that is asked for.
    LocalBytes Pop(const LocalBytes* wanted = nullptr) {
        int place = 0;
        while (wanted && place < queued_ && order_[place] != &Holding(*wanted, "DeQue")) {
            ++place;
        }
        if (place == queued_) {
            Fail("deadlock",
                 "deadlock: DeQue waits for a tensor that has not been queued\n"
                 "fix: call EnQue earlier");
        }
        QueueBuffer& buffer = *order_[place];
        for (--queued_; place < queued_; ++place) {
            order_[place] = order_[place + 1];
        }
        GetTPipePtr()->Wait(buffer.filled);
        return buffer.bytes;
    }

    void Free(const LocalBytes& bytes) {
        QueueBuffer& buffer = Holding(bytes, "FreeTensor");
        buffer.freed = GetTPipePtr()->Set(QueueEvent(pipes_.consumer, pipes_.producer));
        buffer.isFree = true;
    }

    QueuePipes pipes_;

private:
    static constexpr int longest = 64;

    QueueBuffer& Holding(const LocalBytes& bytes, const char* call) {
        for (int i = 0; i < count_; ++i) {
            if (buffers_[i].bytes.buffer != bytes.buffer) {
                continue;
            }
            if (buffers_[i].isFree) {
                Fail("flag", "%s is given a tensor that has already been freed", call);
            }
            return buffers_[i];
        }
        Fail("flag", "%s is given a tensor that did not come from this queue", call);
    }

    int32_t depth_;
    QueueBuffer* buffers_ = nullptr;
    int count_ = 0;
    int cursor_ = 0;
    QueueBuffer* order_[longest] = {};
    int queued_ = 0;
};

}  // namespace sim

template <TPosition source, TPosition destination, int32_t depth, auto mask = 0>
class TQueBind : public sim::Queue {
public:
    static constexpr TPosition position =
        GetPhyType(destination) == Hardware::GM ? source : destination;

    TQueBind() : Queue(sim::PipesOf(source, destination), depth) {}

    // For a pool of the user's own.
    void InitStartBufHandle(TBufHandle first, uint8_t count, uint32_t) { Own(first, count); }
    template <typename Pool>
    void InitBufHandle(Pool*, uint32_t index, TBufHandle first, uint32_t address, uint32_t size,
                       sim::Caller caller = sim::Caller::Here()) {
        first[index] = {sim::LocalBytes::Named(position, address, size, caller), true, {}, {}};
    }

    template <typename T>
    LocalTensor<T> AllocTensor() {
        return LocalTensor<T>(Allocate());
    }

    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor) {
        tensor = AllocTensor<T>();
    }

    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor) {
        Push(tensor.Bytes(), pipes_);
        return true;
    }

    // For a buffer that passes between more than two pipes.
    template <TPosition from, TPosition to, typename T>
    bool EnQue(const LocalTensor<T>& tensor) {
        Push(tensor.Bytes(), sim::PipesOf(from, to));
        return true;
    }

    template <typename T>
    LocalTensor<T> DeQue() {
        return LocalTensor<T>(Pop());
    }

    template <TPosition from, TPosition to, typename T>
    LocalTensor<T> DeQue() {
        return DeQue<T>();
    }

    template <typename T>
    void DeQue(LocalTensor<T>& tensor) {
        Pop(&tensor.Bytes());
    }

    template <typename T>
    void FreeTensor(const LocalTensor<T>& tensor) {
        Free(tensor.Bytes());
    }
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<sim::SourceOf(position), sim::DestinationOf(position), depth, mask> {};

}  // namespace AscendC
