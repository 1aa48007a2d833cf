// log and lgamma on whole vectors, which libm does not offer.
typedef double Doubles __attribute__((vector_size(kVectorBytes)));
typedef uint64_t Words __attribute__((vector_size(kVectorBytes)));
constexpr size_t kLanes = kVectorBytes / sizeof(double);

// For positive, normal x. With x = 2^e m and m near 1, log m = 2 atanh((m - 1) / (m + 1)).
inline Doubles Log(Doubles x) {
  constexpr uint64_t kOne = 0x3FF0000000000000, kRootHalf = 0x3FE6A09E667F3BCD;
  constexpr uint64_t kTwoTo52 = 0x4330000000000000;
  const Words biased = ((Words)x + (kOne - kRootHalf)) >> 52;
  const Doubles m = (Doubles)((Words)x - (biased << 52) + kOne);
  const Doubles exponent = (Doubles)(biased | kTwoTo52) - (0x1p52 + 1023);
  const Doubles s = (m - 1) / (m + 1), square = s * s;
  Doubles series = square * (1.0 / 21) + 1.0 / 19;
#pragma GCC unroll 9
  for (int odd = 17; odd > 0; odd -= 2) series = series * square + 1.0 / odd;
  return exponent * 0.6931471805599453 + 2 * s * series;
}

// Stirling's series at x + 10, where it is exact to double precision, stepped back down to x.
inline Doubles LogGamma(Doubles x) {
  const Doubles pairs = x * (x + 9);  // (x + i)(x + 9 - i) = pairs + i (9 - i)
  const Doubles steps = pairs * (pairs + 8) * ((pairs + 14) * (pairs + 18)) * (pairs + 20);
  const Doubles z = x + 10, inverse = 1 / z, square = inverse * inverse;
  Doubles series = square * (-691.0 / 360360) + 1.0 / 1188;
  series = series * square - 1.0 / 1680;
  series = series * square + 1.0 / 1260;
  series = series * square - 1.0 / 360;
  series = series * square + 1.0 / 12;
  return (z - 0.5) * Log(z) - z + 0.9189385332046728 + series * inverse - Log(steps);
}
