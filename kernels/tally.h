// A summary of counts that holds all a score needs.
//
// Most counts of a wide table are 0, 1 or 2. Those are only numbered, which spares their lgammas.
template <typename Count>
struct Tally {
  Count* large;
  size_t larges = 0, ones = 0, twos = 0;

  size_t Occupied() const { return larges + ones + twos; }
};

// Moves counts into a tally, leaving zeros behind. It has no branch to mispredict.
template <typename Count>
inline void Sift(Count* counts, size_t size, Tally<Count>& tally) {
  size_t larges = tally.larges, ones = 0, twos = 0;
  for (size_t i = 0; i < size; ++i) {
    const Count count = counts[i];
    ones += count == 1;
    twos += count == 2;
    tally.large[larges] = count;
    larges += (count != 0) & (count != 1) & (count != 2);
  }
  std::memset(counts, 0, size * sizeof(Count));
  tally.larges = larges;
  tally.ones += ones;
  tally.twos += twos;
}
