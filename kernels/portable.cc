// The kernel for any processor.
#include "family.h"

namespace jaxbn::portable {
#if defined(__x86_64__)
constexpr double kCyclesPerWord = 5;  // Without a popcount instruction.
#else
constexpr double kCyclesPerWord = 1;
#endif
#include "primitives.h"
#include "score_family.h"
}  // namespace jaxbn::portable
