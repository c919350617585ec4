// What a launch becomes. `kernel<<<blocks, nullptr, stream>>>(x, y)` is rewritten as
//
//     Launch("kernel", [](auto... args) { kernel(args...); }, blocks, nullptr, stream)(x, y)
#pragma once

#include <utility>

#include "ascendc/types.h"
#include "sim/runtime.h"
#include "sim/threads.h"

namespace AscendC::sim {

template <typename Call>
struct RegisteredBody {
    static void Run(const void* call) { (*static_cast<const Call*>(call))(); }
    static int Register() { return RegisterBody(__PRETTY_FUNCTION__, Run); }
    static inline const int number = Register();
};

// One allocation may hold several arguments, which the timing model follows apart.
template <typename T>
void NoteArgument(const T& argument) {
    if constexpr (std::is_pointer_v<T> && std::is_convertible_v<T, const void*>) {
        Request("argument_at").Add(GlobalOffset(argument)).Tell();
    }
}

template <typename Kernel, typename... Arguments>
void RunKernel(const char* name, int64_t blocks, Kernel kernel, Arguments... arguments) {
    (NoteArgument(arguments), ...);
    auto call = [=] { kernel(arguments...); };
    RunBlocks(name, blocks, RegisteredBody<decltype(call)>::number, &call);
}

// The second and third values, a size of dynamic memory and a stream, change nothing here.
template <typename Kernel, typename... Rest, typename = std::enable_if_t<sizeof...(Rest) <= 2>>
auto Launch(const char* name, Kernel kernel, int64_t blocks, Rest...) {
    return [=](auto... arguments) { RunKernel(name, blocks, kernel, arguments...); };
}

// With four values a launch is SIMT, and the second is the threads of a block.
template <typename Kernel, typename Stream>
auto Launch(const char* name, Kernel kernel, Extents blocks, Extents threads, size_t, Stream) {
    auto block = [=](auto... arguments) {
        RunThreads(blocks, threads, [=] { kernel(arguments...); });
    };
    return [=](auto... arguments) {
        (RequireInGlobalMemory(name, arguments), ...);
        RunKernel(name, blocks.Count(), block, arguments...);
    };
}

// Says where each of the `fields` of a struct lies, so that Python can fill it.
template <typename Struct, typename... Fields>
void DescribeTiling(int64_t position, const Struct& whole, const Fields&... fields) {
    const char* start = reinterpret_cast<const char*>(&whole);
    Request request("tiling_layout");
    request.Add(position).Add(sizeof(whole));
    request.Add(std::initializer_list<const char*>{ElementName<Fields>()...});
    request.Add(std::initializer_list<int64_t>{reinterpret_cast<const char*>(&fields) - start...});
    request.Tell();
}

template <typename T>
T ArgumentFromPython(int64_t position) {
    if constexpr (std::is_pointer_v<T>) {
        int64_t offset = Request("pointer_argument").Add(position).Ask()[0];
        return offset == 0 ? nullptr : reinterpret_cast<T>(GlobalPointer(offset));
    } else {
        Request request("value_argument");
        const int64_t* bytes = request.Add(position).Add(ElementName<T>()).Add(sizeof(T)).Ask();
        T value;
        std::memcpy(static_cast<void*>(&value), bytes, sizeof(T));
        return value;
    }
}

template <auto kernel, typename... Parameters, size_t... positions>
void LaunchFromPython(const char* name, void (*)(Parameters...),
                      std::index_sequence<positions...>) {
    const int64_t* grid = Request("grid").Ask();
    int64_t blocks = grid[0];
    auto call = [blocks, threads = grid[1]](auto... arguments) {
        if (threads == 0) {
            kernel(arguments...);
        } else {
            RunThreads(blocks, threads, [=] { kernel(arguments...); });
        }
    };
    RunKernel(name, blocks, call, ArgumentFromPython<std::decay_t<Parameters>>(positions)...);
}

// The whole `main` of a kernel that has none.
template <auto kernel, typename... Parameters>
void LaunchFromPython(const char* name, void (*signature)(Parameters...)) {
    LaunchFromPython<kernel>(name, signature, std::index_sequence_for<Parameters...>());
}

}  // namespace AscendC::sim
