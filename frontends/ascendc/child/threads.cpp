// A SIMT thread's loads and stores in GM.
//
// A SIMT file is compiled as for ThreadSanitizer, which calls the functions at the end of this file
// before each access. What one place in the code accesses at consecutive addresses is sent as one
// run, so a loop over a row costs the checker one load and one store.
#include "sim/threads.h"

#include "child.h"

namespace AscendC::sim {
namespace {

constexpr size_t mostRuns = 32;
constexpr int64_t longestRun = 1 << 24;

struct Run {
    const void* code;
    bool isStore;
    int64_t site;
    int64_t elementSize;
    int64_t start;
    int64_t end;
};

// Only one core runs at a time, and its threads never give up their turn.
bool isInThread = false;
Run runs[mostRuns];
size_t runCount = 0;

void SendRun(const Run& run) {
    int64_t words[] = {0, run.start, (run.end - run.start) / run.elementSize};
    Send(run.site, words, sizeof(words) / sizeof(int64_t));
}

// Loads go first. None is of bytes that an open store had written, so each saw what was there
// before.
void SendRuns() {
    for (bool isStore : {false, true}) {
        for (const Run& run : Span(runs, runCount)) {
            if (run.isStore == isStore) {
                SendRun(run);
            }
        }
    }
    runCount = 0;
}

Run Open(const void* code, bool isStore, int64_t elementSize, int64_t start, int64_t end) {
    const char* element = elementSize == 8   ? "ui64"
                          : elementSize == 4 ? "ui32"
                          : elementSize == 2 ? "ui16"
                                             : "ui8";
    int64_t site =
        SiteNumber(isStore ? "store" : "load", {{"gm", element, 0, start}}, {{"count", 1}});
    return {code, isStore, site, elementSize, start, end};
}

void Access(const void* code, bool isStore, const void* address, int64_t size,
            int64_t elementSize) {
    int64_t start = isInThread && size > 0 ? GlobalOffset(address) : 0;
    if (start <= 0) {
        return;
    }
    Run* own = nullptr;
    for (Run* run = runs; run < runs + runCount; ++run) {
        // The thread's own store stands for any later access to those bytes.
        if (run->isStore && run->start <= start && start + size <= run->end) {
            return;
        }
        own = run->code == code && run->isStore == isStore ? run : own;
    }
    if (own != nullptr && own->end == start && own->end - own->start < longestRun) {
        own->end += size;
    } else if (own != nullptr && !isStore) {
        SendRun(*own);
        *own = Open(code, isStore, elementSize, start, start + size);
    } else {
        if (own != nullptr || runCount == mostRuns) {
            SendRuns();
        }
        runs[runCount] = Open(code, isStore, elementSize, start, start + size);
        ++runCount;
    }
}

}  // namespace

void BeginThread(int64_t thread) {
    Request("thread").Add(thread).Tell();
    isInThread = true;
}

void EndThread() {
    isInThread = false;
    SendRuns();
}

#define ASCEND_TRACE(name, isStore, size, elementSize)                            \
    extern "C" void name(const void* address) {                                   \
        Access(__builtin_return_address(0), isStore, address, size, elementSize); \
    }

#define ASCEND_TRACE_SIZE(size, elementSize)                  \
    ASCEND_TRACE(__tsan_read##size, false, size, elementSize) \
    ASCEND_TRACE(__tsan_write##size, true, size, elementSize) \
    ASCEND_TRACE(__tsan_unaligned_read##size, false, size, 1) \
    ASCEND_TRACE(__tsan_unaligned_write##size, true, size, 1)

ASCEND_TRACE_SIZE(1, 1)
ASCEND_TRACE_SIZE(2, 2)
ASCEND_TRACE_SIZE(4, 4)
ASCEND_TRACE_SIZE(8, 8)
ASCEND_TRACE_SIZE(16, 8)

// GCC copies a struct itself, and reports it so.
extern "C" void __tsan_read_range(const void* address, size_t size) {
    Access(__builtin_return_address(0), false, address, size, 1);
}

extern "C" void __tsan_write_range(const void* address, size_t size) {
    Access(__builtin_return_address(0), true, address, size, 1);
}

extern "C" void* __tsan_memmove(void* to, const void* from, size_t size) {
    Access(__builtin_return_address(0), false, from, size, 1);
    Access(__builtin_return_address(0), true, to, size, 1);
    return std::memmove(to, from, size);
}

extern "C" void* __tsan_memcpy(void*, const void*, size_t) __attribute__((alias("__tsan_memmove")));

extern "C" void* __tsan_memset(void* to, int byte, size_t size) {
    Access(__builtin_return_address(0), true, to, size, 1);
    return std::memset(to, byte, size);
}

extern "C" void __tsan_init() {}
extern "C" void __tsan_vptr_read(void**) {}
extern "C" void __tsan_vptr_update(void**, void*) {}

}  // namespace AscendC::sim
