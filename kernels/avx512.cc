// The kernel for x86-64 processors with AVX-512 and its vector popcount.
#if defined(__x86_64__)
#include <immintrin.h>

#include "family.h"

// Every header is included above, so that no shared inline function gets these instructions.
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vpopcntdq,fma,popcnt"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,avx512vpopcntdq,fma,popcnt", "prefer-vector-width=512")
#endif

namespace jaxbn::avx512 {
constexpr double kCyclesPerWord = 0.2;
constexpr size_t kVectorBytes = 64;
#include "primitives_avx512.h"
#include "score_families.h"
}  // namespace jaxbn::avx512

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
