// From tallies to a score.

// Stands for the likelihood scores where a prior is expected.
constexpr double kNoPrior = -1;

// n log n, or lgamma(prior + n) - lgamma(prior + 1), which survives a prior that underflows.
// Both are 0 for a count of 1. One copy of the code serves every caller, so that all round alike.
__attribute__((noinline)) inline Doubles Terms(const TermTable& table, Doubles counts) {
  const Doubles terms =
      table.prior == kNoPrior ? counts * Log(counts) : LogGamma(counts + table.prior) - table.at_one;
  return terms + table.rounder - table.rounder;
}

// Few priors occur, since they follow from the numbers of states.
inline const TermTable& TableFor(const Data& data, double prior, const Scratch& scratch) {
  uint64_t bits;
  std::memcpy(&bits, &prior, sizeof bits);
  TermTable& table = scratch.term_tables[((bits ^ bits >> 32) * 0x9E3779B97F4A7C15 >> 40) % kTermTables];
  const double total = data.repeats ? data.total : -1;
  if (table.prior == prior && table.total == total) return table;
  table = {prior, total, prior > 0 ? std::log(prior) : 0};
  if (prior != kNoPrior) table.at_one = Terms(table, Doubles{} + 1)[0];
  if (!data.repeats) return table;
  // Terms on a common grid add up exactly, so the way of counting cannot change a score.
  table.rounder = std::ldexp(1.0, std::ilogb(total * std::log(total + std::fabs(prior) + 2)) + 1);
  for (size_t first = 1; first < kSmallCounts; first += kLanes) {
    Doubles counts;
    for (size_t lane = 0; lane < kLanes; ++lane) counts[lane] = first + lane;
    const Doubles terms = Terms(table, counts);
    std::memcpy(table.terms + first, &terms, sizeof terms);
  }
  table.terms[kSmallCounts] = 0;
  return table;
}

// Overwrites the tally's counts.
template <typename Count>
inline double SumTerms(const TermTable& table, const Tally<Count>& tally) {
  Count* counts = tally.counts;
  size_t large = tally.size;
  double sums[4] = {};
  if constexpr (std::is_integral_v<Count>) {
    for (size_t i = 0; i < 4; ++i) counts[tally.size + i] = 1;
    large = 0;
    for (size_t i = 0; i < tally.size; i += 4) {
      for (size_t lane = 0; lane < 4; ++lane) {
        const size_t count = counts[i + lane];
        sums[lane] += table.terms[count < kSmallCounts ? count : kSmallCounts];
        counts[large] = count;
        large += count >= kSmallCounts;
      }
    }
  }
  for (size_t lane = 0; lane < kLanes; ++lane) counts[large + lane] = 1;
  Doubles lanes = {};
  for (size_t i = 0; i < large; i += kLanes) {
    Doubles some;
    for (size_t lane = 0; lane < kLanes; ++lane) some[lane] = counts[i + lane];
    lanes += Terms(table, some);
  }
  double sum = sums[0] + sums[1] + sums[2] + sums[3];
  for (size_t lane = 0; lane < kLanes; ++lane) sum += lanes[lane];
  return sum;
}

// The sum over a tally of lgamma(prior + n) - lgamma(prior), where the prior is `mass` divided
// among `parts`. Those may be too many for a double, so `log_parts` gives their logarithm.
template <typename Count, typename LogParts>
inline double SumLogRising(const Data& data, const Tally<Count>& tally, double mass, double parts,
                           LogParts log_parts, const Scratch& scratch) {
  const double prior = mass / parts > 1e-290 ? mass / parts : 0;
  const TermTable& table = TableFor(data, prior, scratch);
  const double log_prior = prior > 0 ? table.log_prior : std::log(mass) - log_parts();
  return SumTerms(table, tally) + tally.size * log_prior;
}

template <typename Count>
__attribute__((noinline)) inline double Evaluate(const Data& data, const Shape& shape,
                                                 const Tally<Count>& cells,
                                                 const Tally<Count>& totals, const Scratch& scratch) {
  if (data.formula == Formula::kBic || data.formula == Formula::kAic) {
    double total = data.total;
    if (data.masks) {
      total = 0;
      for (size_t i = 0; i < totals.size; ++i) total += totals.counts[i];
    }
    const TermTable& table = TableFor(data, kNoPrior, scratch);
    const double fit = SumTerms(table, cells) - SumTerms(table, totals);
    const double price = data.formula == Formula::kAic ? 1 : total > 1 ? std::log(total) / 2 : 0;
    return price > 0 ? fit - price * (shape.states - 1) * shape.configurations : fit;
  }
  if (totals.size == 0) return 0;
  const bool is_bdeu = data.formula == Formula::kBdeu, is_k2 = data.formula == Formula::kK2;
  const double mass = is_k2 ? shape.states : data.ess;
  const double parts = is_bdeu ? shape.configurations : is_k2 ? 1 : totals.size;
  auto log_parts = [&] {
    if (!is_bdeu) return std::log(parts);
    double sum = 0;
    for (size_t i = 0; i < shape.count; ++i) sum += std::log(double(data.arities[shape.parents[i]]));
    return sum;
  };
  auto log_cells = [&] { return log_parts() + std::log(double(shape.states)); };
  return SumLogRising(data, cells, mass, parts * shape.states, log_cells, scratch) -
         SumLogRising(data, totals, mass, parts, log_parts, scratch);
}
