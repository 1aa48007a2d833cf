// The innermost loops in plain C++.

// Writes the rows that are in both sets, and says whether there are any.
inline bool Intersect(const uint64_t* a, const uint64_t* b, size_t words, uint64_t* both) {
  uint64_t any = 0;
  for (size_t w = 0; w < words; ++w) any |= both[w] = a[w] & b[w];
  return any != 0;
}

// The weight of the rows that are in both sets, for each of kStates planes of the child.
template <int kStates>
inline void CountStates(const Data& data, const uint64_t* a, const uint64_t* b,
                        const uint64_t* child, uint32_t* counts) {
  uint64_t sums[kStates] = {};
  for (size_t w = 0; w < data.words; ++w) {
    const uint64_t rows = a[w] & b[w];
    for (int state = 0; state < kStates; ++state) {
      const uint64_t matches = __builtin_popcountll(rows & child[state * data.word_stride + w]);
      sums[state] += matches << data.shifts[w];
    }
  }
  for (int state = 0; state < kStates; ++state) counts[state] = sums[state];
}

// Adds the counts that are not zero to a tally, with no branch to mispredict.
inline void Append(const uint32_t* counts, size_t size, Tally<uint32_t>& tally) {
  size_t kept = tally.size;
  for (size_t i = 0; i < size; ++i) {
    tally.counts[kept] = counts[i];
    kept += counts[i] != 0;
  }
  tally.size = kept;
}
