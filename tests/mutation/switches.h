// Lets one build of a kernel stand for all its mutants. $REMOVED lists the lines whose calls are
// left out, and each call on a queue that is kept is noted in the file $QUEUE_LOG.
#pragma once

#include "kernel_operator.h"

namespace mutation {

inline bool Keeps(int line) {
    char word[16];
    std::snprintf(word, sizeof(word), " %d ", line);
    return std::strstr(std::getenv("REMOVED"), word) == nullptr;
}

inline int Note(const char* call, const void* queue, int line, int number = 0) {
    std::FILE* log = std::fopen(std::getenv("QUEUE_LOG"), "a");
    std::fprintf(log, "%s %ld:%p %d %d\n", call, long(AscendC::GetBlockIdx()), queue, line, number);
    std::fclose(log);
    return number;
}

inline bool Keeps(const char* call, const void* queue, int line, int number = 0) {
    if (Keeps(line)) {
        Note(call, queue, line, number);
    }
    return Keeps(line);
}

template <AscendC::TPosition from, AscendC::TPosition to, int32_t depth, auto mask>
int DepthOf(const AscendC::TQueBind<from, to, depth, mask>&) {
    return depth;
}

// What the unmutated queues would hold, so that a DeQue that is left out still has its tensor.
struct Queued {
    const void* queue;
    AscendC::sim::LocalBytes bytes;
};
inline thread_local Queued queued[64];
inline thread_local int queuedCount = 0;

template <typename T>
void Push(const void* queue, const AscendC::LocalTensor<T>& tensor) {
    queued[queuedCount++] = {queue, tensor.Bytes()};
}

template <typename T>
AscendC::LocalTensor<T> Pop(const void* queue) {
    int place = 0;
    while (queued[place].queue != queue) {
        ++place;
    }
    AscendC::LocalTensor<T> tensor(queued[place].bytes);
    for (--queuedCount; place < queuedCount; ++place) {
        queued[place] = queued[place + 1];
    }
    return tensor;
}

}  // namespace mutation
