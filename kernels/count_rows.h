// Larger tables: number each row's configuration, then add its weight to a histogram.

inline const uint16_t* Column(const Data& data, size_t variable) {
  return data.codes + variable * data.row_stride;
}

// Appends parents from `next` on to a column, as digits, while they fit 16 bits. Narrow lanes make
// this several times faster than working on a final index. Returns the range of the digits.
inline size_t TakeDigits(const Data& data, const Shape& shape, size_t& next, size_t leading,
                         uint16_t* digits) {
  const uint16_t* from = Column(data, leading);
  const size_t rows = data.rows;
  size_t range = data.arities[leading];
  for (; next < shape.count; ++next) {
    const uint16_t arity = data.arities[shape.parents[next]];
    if (range * arity > 0x10000) break;
    const uint16_t* column = Column(data, shape.parents[next]);
    for (size_t row = 0; row < rows; ++row) digits[row] = from[row] * arity + column[row];
    from = digits;
    range *= arity;
  }
  if (from != digits) std::memcpy(digits, from, rows * sizeof *digits);
  return range;
}

// Each row's weight in the child's family.
template <typename Count>
inline const Count* WeightsFor(const Data& data, size_t child, const Count* weights,
                               const Scratch& scratch) {
  if (!data.masks) return weights;
  Count* masked = static_cast<Count*>(scratch.masked_weights);
  const uint8_t* mask = data.masks + child * data.row_stride;
  for (size_t row = 0, rows = data.rows; row < rows; ++row) masked[row] = weights[row] * mask[row];
  return masked;
}

template <typename Count>
class RowCounter {
 public:
  RowCounter(const Data& data, const Shape& shape, const Scratch& scratch, const Count* weights)
      : data_(data), shape_(shape), scratch_(scratch), rows_(data.rows),
        weights_(WeightsFor(data, shape.child, weights, scratch)),
        table_(static_cast<Count*>(scratch.table)) {}

  void Run(Tally<Count>& cells, Tally<Count>& totals) {
    // Past this size, sweeping the empty cells costs more than renumbering.
    if (shape_.Cells() <= kCellsPerRow * rows_ && shape_.Cells() <= 0x1p32) {
      CountDensely();
      DrainTable(cells, totals);
    } else {
      NumberConfigurations();
      Add(scratch_.index);
      Drain(table_, rows_, totals);
      NumberCells();
      Add(scratch_.index);
      Drain(table_, rows_, cells);
    }
  }

 private:
  static constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;

  size_t NextDigits(size_t& next) {
    const size_t leading = shape_.parents[next++];
    return TakeDigits(data_, shape_, next, leading, scratch_.digits);
  }

  // The child is the table's slowest axis.
  void CountDensely() {
    const uint16_t* digits = scratch_.digits;
    const size_t rows = rows_;
    size_t next = 0;
    TakeDigits(data_, shape_, next, shape_.child, scratch_.digits);
    if (next == shape_.count) return Add(digits);
    uint32_t* index = scratch_.index;
    for (size_t row = 0; row < rows; ++row) index[row] = digits[row];
    while (next < shape_.count) {
      const uint32_t range = NextDigits(next);
      for (size_t row = 0; row < rows; ++row) index[row] = index[row] * range + digits[row];
    }
    Add(index);
  }

  // Numbers each configuration by one of its rows, however many the parents are.
  void NumberConfigurations() {
    uint64_t* keys = scratch_.keys;
    const uint16_t* digits = scratch_.digits;
    const size_t rows = rows_;
    if (shape_.count == 0) std::memset(keys, 0, rows * sizeof *keys);
    for (size_t next = 0, bits = 0; next < shape_.count; bits += 16) {
      if (bits == 64) {
        NumberKeys();
        for (size_t row = 0; row < rows; ++row) keys[row] = scratch_.index[row];
        bits = 32;
      }
      NextDigits(next);
      const uint64_t kept = bits ? ~uint64_t(0) : 0;
      for (size_t row = 0; row < rows; ++row) keys[row] = (keys[row] & kept) << 16 | digits[row];
    }
    NumberKeys();
  }

  // Gives the rows with equal keys the same index: that of one of them.
  //
  // Rows overwrite each other in a hash table, and those that share the survivor's key are done.
  // The rest try another hash. Unlike probing, this has no branches and needs no clearing.
  void NumberKeys() {
    const uint64_t* keys = scratch_.keys;
    uint32_t *index = scratch_.index, *slots = scratch_.slots, *unsettled = scratch_.unsettled;
    const size_t rows = rows_;
    const int shift = 64 - HashBits(rows);
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) slots[keys[row] * kGolden >> shift] = row;
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) index[row] = slots[keys[row] * kGolden >> shift];
    size_t left = 0;
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) {
      const bool differs = keys[index[row]] != keys[row];
      unsettled[left] = row;
      left += differs;
    }
    Settle(left);
  }

  // A row that has the same child state as its configuration's own row keeps that row's number.
  void NumberCells() {
    const uint16_t* child = Column(data_, shape_.child);
    const uint32_t* index = scratch_.index;
    uint32_t* unsettled = scratch_.unsettled;
    size_t left = 0;
#pragma GCC unroll 4
    for (size_t row = 0, rows = rows_; row < rows; ++row) {
      const bool differs = child[index[row]] != child[row];
      unsettled[left] = row;
      left += differs;
    }
    for (size_t i = 0; i < left; ++i) {
      scratch_.keys[unsettled[i]] = uint64_t(index[unsettled[i]]) << 16 | child[unsettled[i]];
    }
    Settle(left);
  }

  void Settle(size_t left) {
    const uint64_t* keys = scratch_.keys;
    uint32_t *index = scratch_.index, *slots = scratch_.slots, *unsettled = scratch_.unsettled;
    for (uint64_t multiplier = kGolden * kGolden; left > 0; multiplier *= kGolden) {
      const size_t entrants = left;
      const int shift = 64 - HashBits(entrants * 2 < rows_ ? entrants * 2 : rows_);
      for (size_t i = 0; i < entrants; ++i) slots[keys[unsettled[i]] * multiplier >> shift] = unsettled[i];
      for (size_t i = 0; i < entrants; ++i) {
        index[unsettled[i]] = slots[keys[unsettled[i]] * multiplier >> shift];
      }
      left = 0;
      for (size_t i = 0; i < entrants; ++i) {
        const uint32_t row = unsettled[i];
        const bool differs = keys[index[row]] != keys[row];
        unsettled[left] = row;
        left += differs;
      }
    }
  }

  template <typename Index>
  void Add(const Index* index) {
    Count* table = table_;
    const Count* weights = weights_;
    const size_t rows = rows_;
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; ++row) table[index[row]] += weights[row];
  }

  void DrainTable(Tally<Count>& cells, Tally<Count>& totals) {
    const size_t configurations = shape_.configurations;
    Count* sums = static_cast<Count*>(scratch_.totals);
    // In blocks, so that the sums stay in the first-level cache.
    for (size_t first = 0; first < configurations; first += kPlaneCells) {
      const size_t size = configurations - first < kPlaneCells ? configurations - first : kPlaneCells;
      std::memset(sums, 0, size * sizeof(Count));
      for (size_t state = 0; state < shape_.states; ++state) {
        Count* counts = table_ + state * configurations + first;
        for (size_t i = 0; i < size; ++i) sums[i] += counts[i];
        Drain(counts, size, cells);
      }
      Append(sums, size, totals);
    }
  }

  const Data& data_;
  const Shape& shape_;
  const Scratch& scratch_;
  const size_t rows_;
  const Count* const weights_;
  Count* const table_;
};
