// The conversions that a compiler calls for 16-bit floats. They are usually in its support library,
// which a kernel is linked without.
#include <cmath>

#include "child.h"

namespace {

using AscendC::sim::FromWord;

struct Format {
    int exponentBits;
    int fractionBits;

    int Bias() const { return (1 << (exponentBits - 1)) - 1; }
    int Infinity() const { return ((1 << exponentBits) - 1) << fractionBits; }
};

constexpr Format f16 = {5, 10};
constexpr Format bf16 = {8, 7};
constexpr int signBit = 1 << 15;

// To nearest, with ties to even.
int Narrow(double value, Format format) {
    int sign = std::signbit(value) ? signBit : 0;
    if (std::isnan(value)) {
        return sign | format.Infinity() | 1 << (format.fractionBits - 1);
    }
    double magnitude = std::fabs(value);
    if (magnitude >= std::ldexp(2.0, format.Bias())) {
        return sign | format.Infinity();
    }
    int lowest = 1 - format.Bias();
    int exponent = magnitude < std::ldexp(1.0, lowest) ? lowest : std::ilogb(magnitude);
    int significand = std::lrint(std::ldexp(magnitude, format.fractionBits - exponent));
    // The leading bit adds 1 to the exponent's field, and so does a carry out of the rounding.
    return sign | (((exponent - lowest) << format.fractionBits) + significand);
}

float Widen(int bits, Format format) {
    int unit = 1 << format.fractionBits;
    int magnitude = bits & (signBit - 1);
    int field = magnitude / unit;
    float value = magnitude == format.Infinity() ? INFINITY : NAN;
    if (magnitude < format.Infinity()) {
        int significand = field == 0 ? magnitude : unit + magnitude % unit;
        int exponent = (field == 0 ? 1 : field) - format.Bias();
        value = std::ldexp(static_cast<float>(significand), exponent - format.fractionBits);
    }
    return bits & signBit ? -value : value;
}

}  // namespace

// A __bf16 is passed as a _Float16 is, and not every compiler has the former.
extern "C" {
float __extendhfsf2(_Float16 value) { return Widen(AscendC::sim::ToWord(value), f16); }
double __extendhfdf2(_Float16 value) { return __extendhfsf2(value); }
_Float16 __truncsfhf2(float value) { return FromWord<_Float16>(Narrow(value, f16)); }
_Float16 __truncdfhf2(double value) { return FromWord<_Float16>(Narrow(value, f16)); }
_Float16 __truncsfbf2(float value) { return FromWord<_Float16>(Narrow(value, bf16)); }
_Float16 __truncdfbf2(double value) { return FromWord<_Float16>(Narrow(value, bf16)); }
}
