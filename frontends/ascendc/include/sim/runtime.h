// How the headers talk to the simulator, which runs in the parent process. child/ implements it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <type_traits>

namespace AscendC::sim {

// A place in an instruction's memory. Tensors convert to it.
struct Operand {
    const char* space;    // As the dialect spells it: "gm", "ub", "l1" and so on.
    const char* element;  // As the dialect spells it: "f16", "ui32" and so on.
    int64_t buffer;       // From NameBuffer. GM has no use for it.
    int64_t offset;       // In bytes from the start of that buffer, or from GlobalOffset.
};

// An integer as itself, and a float as its bits.
template <typename T>
int64_t ToWord(T value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        return static_cast<int64_t>(value);
    } else {
        static_assert(sizeof(T) <= sizeof(int64_t));
        int64_t word = 0;
        std::memcpy(&word, &value, sizeof(T));
        return word;
    }
}

template <typename T>
T FromWord(int64_t word) {
    T value;
    std::memcpy(static_cast<void*>(&value), &word, sizeof(T));
    return value;
}

struct Field {
    Field() = default;
    template <typename T>
    Field(const char* name, T value) : name(name), value(ToWord(value)) {}

    const char* name;  // A string literal.
    int64_t value;
};

// A list in braces, or the first elements of an array.
template <typename T>
class Span {
public:
    Span() = default;
    Span(const T* first, size_t size) : first_(first), size_(size) {}
    Span(const std::initializer_list<T>& list) : Span(list.begin(), list.size()) {}

    const T* begin() const { return first_; }
    const T* end() const { return first_ + size_; }
    size_t size() const { return size_; }

private:
    const T* first_ = nullptr;
    size_t size_ = 0;
};

// Runs `ascend.<op>` on this core, and returns the bits of its result if it has one.
//
//     Issue("data_copy_pad", {dst, src}, {{"bytes", 504}, {"count", 16}}, {pad ? "pad" : nullptr});
//
// Fields come in any order, and one that is left out has its default. One that holds an element
// takes a value of the element's type. Null modes are skipped. A flag or a barrier takes its event
// or its pipe as a mode, and its constructor's other arguments as fields. While a wait for another
// core cannot pass, the other cores run.
int64_t Issue(const char* op, Span<Operand> buffers, Span<Field> fields = {},
              Span<const char*> modes = {});

// As a default argument, the place of the call. Buffers are named after the text there.
struct Caller {
    static Caller Here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
        return {file, line};
    }

    const char* file;
    int line;
};

// Makes on-chip bytes a buffer, with bounds. `copy` numbers the several buffers of one queue.
int64_t NameBuffer(const char* space, int64_t address, int64_t size, Caller caller, int copy = -1);

int64_t GlobalOffset(const void* pointer);
uint8_t* GlobalPointer(int64_t offset);

// Calls the method `on_<name>` of `Host` or `Device`, in host.py and device.py, with the values
// that are added.
//
//     int64_t offset = Request("allocate").Add(size).Add(caller).Ask()[0];
class Request {
public:
    explicit Request(const char* name);
    Request& Add(int64_t number);
    Request& Add(const char* text);
    Request& Add(Span<int64_t> numbers);
    Request& Add(Span<const char*> texts);
    Request& Add(Caller caller) { return Add(caller.file).Add(caller.line); }
    // The call stack, as a list of integers.
    Request& AddStack();

    // Queues the request behind the instructions that have been issued.
    void Tell();
    // Waits until it has been served. The answer lasts until the next one.
    const int64_t* Ask();

private:
    void Append(const char* format, ...);
    void AppendQuoted(const char* text);

    char json_[16384];
    size_t size_ = 0;
};

// Waits until all that has been issued has run, so that a raw pointer into GM sees its results.
void Drain();

// Reports a fault at the user's call, and ends the program. `kind` is that of a KernelError, or
// "unsupported" for a form of a call that cannot be run.
[[noreturn]] void Fail(const char* kind, const char* format, ...)
    __attribute__((format(printf, 2, 3)));

struct Core {
    int64_t block;
    int64_t blocks;
    int64_t subBlock;   // Which vector core of a mix kernel's block this is.
    int64_t subBlocks;  // How many of this kind of core a block has.
    bool isCube;
    bool isMix;
};

// Each core is a thread, and one runs at a time. So a core's state is a thread_local variable.
const Core& ThisCore();

// Lets the other cores run. A loop that polls GM for what another core writes must call it.
void Yield();

// Signals between cores, through the block of GM at `mailbox`. Taking one lets the other cores run
// until it has come. Each core can take every signal of a broadcast.
void PostSignal(int64_t mailbox);
void AwaitSignal(int64_t mailbox, bool isBroadcast);

// The code of a launch, which is given the launch's arguments.
using Body = void (*)(const void* arguments);

// A file that asks which core it is on is compiled twice. This pairs the two forms of a body.
int RegisterBody(const char* signature, Body body);
void RunBlocks(const char* kernel, int64_t blocks, int body, const void* arguments);

}  // namespace AscendC::sim
