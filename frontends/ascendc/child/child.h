// What the parts of the child's runtime share. They use only the C library, so that a kernel can
// run without waiting for the C++ one to be built.
#pragma once

#include "sim/runtime.h"

namespace AscendC::sim {

// channel.cpp
void OpenChannel(int socket);
// A record is its tag, its length in words, and those words. child.py reads them.
void Send(int64_t tag, const int64_t* words, size_t count);
const int64_t* Receive();
void Flush();
void WaitForParentToEnd();

// issue.cpp
// Describes an op as Issue does, for a caller that sends its records later.
int64_t SiteNumber(const char* op, Span<Operand> buffers, Span<Field> fields);

// cores.cpp
// The frame at which this core's calls begin, or null on the host.
const void* FirstFrame();
// Lets other cores run while this one's wait cannot pass.
void YieldStalled();
void NoteProgress();

// Steps over the division that a signal has interrupted, which then gives 0. False if it cannot.
bool SkipDivision(void* context);
void BeginCubeBodies();

// process.cpp
// Sets `image` to 0 or 1, for the file compiled for vector or for cube cores.
bool FindInProgram(const void* code, int64_t* image, int64_t* offset);
// Where a signal handler returns to, once one has run.
extern const void* signalReturn;
// Signals then come to this thread, and are handled on a stack of their own.
void TakeSignals(void* stack, size_t size);
void LeaveSignals();

constexpr size_t signalStackSize = 1 << 17;

}  // namespace AscendC::sim
