// The size of a family's table.
struct Shape {
  size_t child, states;
  int32_t* parents;  // Only those of two states or more: a constant parent splits no rows.
  size_t count = 0;
  double configurations = 1;  // Can be infinite.

  double Cells() const { return configurations * states; }
};

inline Shape Measure(const Data& data, size_t child, const uint32_t* set, const Scratch& scratch) {
  Shape shape{child, size_t(data.arities[child]), scratch.parents};
  for (size_t word = 0; word * 32 < data.nodes; ++word) {
    for (uint32_t bits = set[word]; bits; bits &= bits - 1) {
      const size_t parent = word * 32 + __builtin_ctz(bits);
      if (parent >= data.nodes || data.arities[parent] < 2) continue;
      shape.parents[shape.count++] = parent;
      shape.configurations *= data.arities[parent];
    }
  }
  return shape;
}

inline void Append(const double* counts, size_t size, Tally<double>& tally) {
  size_t kept = tally.size;
  for (size_t i = 0; i < size; ++i) {
    tally.counts[kept] = counts[i];
    kept += counts[i] != 0;
  }
  tally.size = kept;
}

// Moves counts from the scratch table into a tally, leaving the zeros that the next family expects.
template <typename Count>
inline void Drain(Count* counts, size_t size, Tally<Count>& tally) {
  Append(counts, size, tally);
  std::memset(counts, 0, size * sizeof(Count));
}
