// The kernel for any processor.
#include "family.h"

namespace jaxbn::portable {
#if defined(__x86_64__)
constexpr double kCyclesPerWord = 5;  // Without a popcount instruction.
#else
constexpr double kCyclesPerWord = 1;
#endif
constexpr size_t kVectorBytes = 16;
#include "primitives_portable.h"
#include "score_families.h"
}  // namespace jaxbn::portable
