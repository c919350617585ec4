// printf and assertions in a kernel.
#pragma once

#include "ascendc/tensor.h"

namespace AscendC {
namespace sim {

// C's printf knows neither 16-bit floats nor the result of `tensor(i)`.
template <typename T>
auto Printable(T value) {
    if constexpr (std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>) {
        return static_cast<double>(static_cast<float>(value));
    } else {
        return value;
    }
}

template <typename T>
auto Printable(ElementReference<T> element) {
    return Printable(T(element));
}

// Prints once all that came before has run and been checked.
void Print(const char* format, ...);

[[noreturn]] void ReportAssertion(const char* condition, const char* format, ...);

template <typename... Values>
[[noreturn]] void FailAssertion(const char* condition, const char* format = "", Values... values) {
    ReportAssertion(condition, format, Printable(values)...);
}

}  // namespace sim

template <typename... Values>
void printf(const char* format, Values... values) {
    sim::Print(format, sim::Printable(values)...);
}

template <typename... Values>
void PRINTF(const char* format, Values... values) {
    printf(format, values...);
}

[[noreturn]] inline void Trap() { sim::Fail("assertion", "the kernel called Trap"); }

}  // namespace AscendC

// A condition, and then perhaps a format and its values.
#define ascendc_assert(condition, ...) \
    ((condition) ? void() : ::AscendC::sim::FailAssertion(#condition, ##__VA_ARGS__))
#define ASSERT(condition) ascendc_assert(condition)
