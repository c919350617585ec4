// Ascend C's own type traits, and its part of the standard library.
#pragma once

#include "ascendc/types.h"

namespace AscendC {

template <typename T, typename U>
struct IsSameType : std::is_same<T, U> {};

template <bool condition, typename T, typename U>
struct Conditional : std::conditional<condition, T, U> {};

template <typename T>
struct SizeOfBits : std::integral_constant<uint32_t, sim::bitsOf<T>> {};

template <typename T>
using PrimT = T;

template <typename T, typename... Types>
constexpr bool SupportType() {
    return (std::is_same_v<T, Types> || ...);
}

namespace Std {

using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;
using std::is_base_of, std::is_base_of_v, std::is_convertible, std::is_convertible_v;
using std::is_const, std::is_const_v, std::is_pointer, std::is_pointer_v;
using std::is_integral, std::is_integral_v, std::is_same, std::is_same_v;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t;
using std::remove_pointer, std::remove_pointer_t, std::remove_reference, std::remove_reference_t;

template <typename T, typename U>
constexpr T min(T a, U b) {
    return b < a ? b : a;
}

template <typename T, typename U>
constexpr T max(T a, U b) {
    return a < b ? b : a;
}

}  // namespace Std
}  // namespace AscendC
