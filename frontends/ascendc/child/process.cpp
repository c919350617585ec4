// The start of the child, and the ways in which it ends.
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "child.h"
#include "sim/threads.h"

namespace AscendC::sim {
namespace {

// The parent sends it to learn where a program is that has run out of time.
constexpr int timeIsUp = SIGUSR1;
constexpr size_t longestMessage = 2000;

uint8_t* globalMemory = nullptr;
int64_t globalSize = 0;
const char* images[2] = {"", ""};

[[noreturn]] void Report(const char* kind, const char* message) {
    std::fflush(stdout);
    EndThread();
    Request("fault").Add(kind).Add(message).AddStack().Ask();
    _exit(EXIT_FAILURE);
}

void OnSignal(int signal, siginfo_t* cause, void* context) {
    signalReturn = __builtin_return_address(0);
    bool isDivision = signal == SIGFPE && cause->si_code == FPE_INTDIV;
    if (isDivision && FirstFrame() != nullptr && SkipDivision(context)) {
        Request("divided_by_zero").AddStack().Tell();
        signalReturn = nullptr;
        return;
    }
    // A stray access that came first says more than the crash that it led to.
    EndThread();
    Request("signal").Add(signal).AddStack().Ask();
    _exit(EXIT_FAILURE);
}

void MaskTimeIsUp(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, timeIsUp);
    pthread_sigmask(how, &signals, nullptr);
}

void HandleSignals() {
    // Its first call loads the unwinder, which a handler could not safely do.
    void* frame;
    backtrace(&frame, 1);
    struct sigaction action = {};
    action.sa_sigaction = OnSignal;
    action.sa_flags = SA_ONSTACK | SA_SIGINFO;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, timeIsUp}) {
        sigaction(signal, &action, nullptr);
    }
    // Python has changed these two.
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    rlimit noCoreDump = {0, 0};
    setrlimit(RLIMIT_CORE, &noCoreDump);
    static char stack[signalStackSize];
    TakeSignals(stack, sizeof(stack));
}

void EndWithParent() {
    auto watch = [](void*) -> void* {
        WaitForParentToEnd();
        _exit(EXIT_FAILURE);
    };
    LeaveSignals();
    pthread_t watcher;
    pthread_create(&watcher, nullptr, watch, nullptr);
}

void MapGlobalMemory(int file) {
    struct stat status;
    fstat(file, &status);
    globalSize = status.st_size;
    void* start = mmap(nullptr, globalSize, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED) {
        Report("load", "there is no room to map GM");
    }
    globalMemory = static_cast<uint8_t*>(start);
}

__attribute__((destructor)) void FlushAtExit() { Flush(); }

void* Load(const char* path) {
    void* image = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (image == nullptr) {
        Report("load", dlerror());
    }
    return image;
}

}  // namespace

const void* signalReturn = nullptr;

void TakeSignals(void* stack, size_t size) {
    if (stack != nullptr) {
        stack_t alternate = {};
        alternate.ss_sp = stack;
        alternate.ss_size = size;
        sigaltstack(&alternate, nullptr);
    }
    MaskTimeIsUp(SIG_UNBLOCK);
}

void LeaveSignals() { MaskTimeIsUp(SIG_BLOCK); }

bool FindInProgram(const void* code, int64_t* image, int64_t* offset) {
    Dl_info found;
    if (dladdr(code, &found) == 0) {
        return false;
    }
    *image = std::strcmp(found.dli_fname, images[1]) == 0;
    *offset = static_cast<const char*>(code) - static_cast<const char*>(found.dli_fbase);
    return std::strcmp(found.dli_fname, images[*image]) == 0;
}

// GM's first bytes are never allocated, so 0 can stand for null. -1 is the host's memory.
int64_t GlobalOffset(const void* pointer) {
    int64_t offset = reinterpret_cast<intptr_t>(pointer) - reinterpret_cast<intptr_t>(globalMemory);
    if (pointer == nullptr) {
        return 0;
    }
    return 0 < offset && offset < globalSize ? offset : -1;
}

uint8_t* GlobalPointer(int64_t offset) { return globalMemory + offset; }

void Fail(const char* kind, const char* format, ...) {
    char message[longestMessage];
    va_list values;
    va_start(values, format);
    std::vsnprintf(message, sizeof(message), format, values);
    va_end(values);
    Report(kind, message);
}

[[noreturn]] void ReportAssertion(const char* condition, const char* format, ...) {
    char note[longestMessage];
    va_list values;
    va_start(values, format);
    std::vsnprintf(note, sizeof(note), format, values);
    va_end(values);
    Fail("assertion", "assertion failed: %s\n%s", condition, note);
}

void Print(const char* format, ...) {
    Drain();
    va_list values;
    va_start(values, format);
    std::vprintf(format, values);
    va_end(values);
    std::fflush(stdout);
}

// child.py calls this. `cubeImage` is empty if one compilation serves both kinds of core.
extern "C" void AscendRunProgram(int socket, int memory, const char* vectorImage,
                                 const char* cubeImage, int argc, char** argv) {
    OpenChannel(socket);
    EndWithParent();
    HandleSignals();
    MapGlobalMemory(memory);
    std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    images[0] = vectorImage;
    images[1] = cubeImage;
    void* program = Load(vectorImage);
    if (*cubeImage != '\0') {
        BeginCubeBodies();
        Load(cubeImage);
    }
    using Main = int (*)(int, char**);
    Main start = reinterpret_cast<Main>(dlsym(program, "AscendLaunchKernel"));
    if (start == nullptr) {
        start = reinterpret_cast<Main>(dlsym(program, "main"));
    }
    if (start == nullptr) {
        Report("load", "the program has no main");
    }
    std::exit(start(argc, argv));
}

}  // namespace AscendC::sim
