// The kernel for x86-64 processors with AVX2.
#if defined(__x86_64__)
#include <immintrin.h>

#include "family.h"

// Every header is included above, so that no shared inline function gets these instructions.
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,bmi2,fma,popcnt"))), apply_to = function)
#else
#pragma GCC target("avx2,bmi2,fma,popcnt")
#endif

namespace jaxbn::avx2 {
constexpr double kCyclesPerWord = 0.7;
constexpr size_t kVectorBytes = 32;
#include "primitives_avx2.h"
#include "score_families.h"
}  // namespace jaxbn::avx2

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
