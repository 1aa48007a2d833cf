// From tallies to a score, eight logarithms at a time.
typedef double Doubles __attribute__((vector_size(64)));
typedef uint64_t Words __attribute__((vector_size(64)));
typedef uint32_t Wholes __attribute__((vector_size(32)));
constexpr size_t kLanes = 8;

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

inline Doubles LoadCounts(const double* counts) {
  Doubles some;
  std::memcpy(&some, counts, sizeof some);
  return some;
}

inline Doubles LoadCounts(const uint32_t* counts) {
  Wholes some;
  std::memcpy(&some, counts, sizeof some);
  return __builtin_convertvector(some, Doubles);
}

// Fills the last vector with ones, which add nothing to either sum, and says how many it took.
template <typename Count>
inline size_t PadWithOnes(const Tally<Count>& tally) {
  for (size_t lane = 0; lane < kLanes; ++lane) tally.large[tally.larges + lane] = 1;
  return -tally.larges % kLanes;
}

inline double Sum(Doubles lanes) {
  double sum = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) sum += lanes[lane];
  return sum;
}

// The sum of lgamma(prior + n) - lgamma(prior), in a form that survives a prior that underflows.
template <typename Count>
inline double SumLogRising(const Tally<Count>& tally, double log_prior) {
  const double prior = std::exp(log_prior);
  const Doubles at_one = LogGamma(Doubles{} + (prior + 1));
  PadWithOnes(tally);
  Doubles sum = {};
  for (size_t i = 0; i < tally.larges; i += kLanes) {
    sum += LogGamma(LoadCounts(tally.large + i) + prior) - at_one;
  }
  return Sum(sum) + tally.Occupied() * log_prior + (tally.twos ? tally.twos * std::log1p(prior) : 0);
}

// The sum of n log n. Adds the counts themselves to `total`.
template <typename Count>
inline double SumEntropy(const Tally<Count>& tally, double& total) {
  const size_t padding = PadWithOnes(tally);
  Doubles sum = {}, weight = {};
  for (size_t i = 0; i < tally.larges; i += kLanes) {
    const Doubles counts = LoadCounts(tally.large + i);
    sum += counts * Log(counts);
    weight += counts;
  }
  total += Sum(weight) - padding + tally.ones + 2.0 * tally.twos;
  return Sum(sum) + tally.twos * (2 * 0.6931471805599453);
}

// A family's table: its parents of two states or more, and its size.
struct Shape {
  const int32_t* parents;
  size_t count, states;
  double configurations, log_configurations;  // The first can be infinite.
};

template <typename Count>
inline double Evaluate(const Family& family, const Shape& shape, const Tally<Count>& cells,
                       const Tally<Count>& totals) {
  if (totals.Occupied() == 0 && family.formula <= Formula::kBds) return 0;
  const double log_states = std::log(double(shape.states));
  double log_prior = log_states;
  switch (family.formula) {
    case Formula::kBic:
    case Formula::kAic: {
      double unused = 0, total = 0;
      const double fit = SumEntropy(cells, unused) - SumEntropy(totals, total);
      const double price = family.formula == Formula::kAic ? 1 : total > 1 ? std::log(total) / 2 : 0;
      return price > 0 ? fit - price * (shape.states - 1) * shape.configurations : fit;
    }
    case Formula::kBdeu:
      log_prior = std::log(family.ess) - shape.log_configurations;
      break;
    case Formula::kBds:
      log_prior = std::log(family.ess / totals.Occupied());
      break;
    case Formula::kK2:
      break;
  }
  return SumLogRising(cells, log_prior - log_states) - SumLogRising(totals, log_prior);
}
