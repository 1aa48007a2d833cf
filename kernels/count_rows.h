// Larger tables: number each row's configuration, then add its weight to a histogram.

// Rows are taken in blocks, so that what one pass leaves for the next is in the first-level cache.
constexpr size_t kBlockRows = 256;

inline const uint16_t* Column(const Data& data, size_t variable) {
  return data.codes + variable * data.row_stride;
}

// A variable and the parents that follow it, as the digits of a 16-bit number. Narrow lanes make
// that several times faster than working on a final index.
class Digits {
 public:
  // Takes the parents from `next` on, while they fit.
  Digits(const Data& data, const Shape& shape, size_t leading, size_t& next)
      : range(data.arities[leading]), leading_(Column(data, leading)) {
    for (; next < shape.count && range * data.arities[shape.parents[next]] <= 0x10000; ++next) {
      columns_[count_] = Column(data, shape.parents[next]);
      range *= arities_[count_++] = data.arities[shape.parents[next]];
    }
  }

  void Write(size_t first, size_t size, uint16_t* digits) const {
    typedef uint16_t Lanes __attribute__((vector_size(kVectorBytes), aligned(2), may_alias));
    constexpr size_t kVectors = 4, kRows = kVectors * kVectorBytes / 2;
    size_t row = first;
    for (; row + kRows <= first + size; row += kRows, digits += kRows) {
      Lanes sums[kVectors];
      for (size_t v = 0; v < kVectors; ++v) sums[v] = ((const Lanes*)(leading_ + row))[v];
      for (size_t i = 0; i < count_; ++i) {
        const Lanes* codes = (const Lanes*)(columns_[i] + row);
        for (size_t v = 0; v < kVectors; ++v) sums[v] = sums[v] * arities_[i] + codes[v];
      }
      for (size_t v = 0; v < kVectors; ++v) ((Lanes*)digits)[v] = sums[v];
    }
    const size_t left = first + size - row;
    std::memcpy(digits, leading_ + row, left * sizeof *digits);
    for (size_t i = 0; left && i < count_; ++i) {
      for (size_t j = 0; j < left; ++j) digits[j] = digits[j] * arities_[i] + columns_[i][row + j];
    }
  }

  size_t range;

 private:
  const uint16_t *leading_, *columns_[16];
  uint16_t arities_[16];
  size_t count_ = 0;
};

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
    if (shape_.Cells() > TableCells(rows_)) {
      NumberConfigurations();
      Add(scratch_.index, 0, rows_);
      Drain(table_, rows_, totals);
      NumberCells();
      Add(scratch_.index, 0, rows_);
      Drain(table_, rows_, cells);
    } else if (shape_.Cells() > kSweptPerRow * rows_) {
      CountSparsely(cells, totals);
    } else {
      CountDensely();
      DrainTable(cells, totals);
    }
  }

 private:
  static constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
  // Past this many cells a row, sweeping the empty ones costs more than listing the others.
  static constexpr size_t kSweptPerRow = 4;
  // Additions to one cell wait for each other, so rows take turns at copies of a small table.
  static constexpr size_t kCopies = 4, kCopiedCells = 4096;

  Digits NextDigits(size_t& next) const {
    const size_t leading = shape_.parents[next++];
    return Digits(data_, shape_, leading, next);
  }

  // The child is the table's slowest axis.
  void CountDensely() {
    size_t next = 0;
    const Digits leading(data_, shape_, shape_.child, next);
    if (next < shape_.count) return Add(IndexCells(), 0, rows_);
    const size_t cells = leading.range;
    const size_t apart = cells * kCopies <= std::min(rows_, kCopiedCells) ? cells : 0;
    for (size_t first = 0; first < rows_; first += kBlockRows) {
      const size_t size = std::min(kBlockRows, rows_ - first);
      leading.Write(first, size, scratch_.digits);
      Add(scratch_.digits, first, size, apart);
    }
    for (size_t copy = 1; copy < kCopies; ++copy) {
      Count *table = table_, *other = table_ + copy * apart;
      for (size_t cell = 0; cell < apart; ++cell) table[cell] += std::exchange(other[cell], 0);
    }
  }

  const uint32_t* IndexCells() {
    const uint16_t* digits = scratch_.digits;
    uint32_t* index = scratch_.index;
    const size_t rows = rows_;
    size_t next = 0;
    Digits(data_, shape_, shape_.child, next).Write(0, rows, scratch_.digits);
    for (size_t row = 0; row < rows; ++row) index[row] = digits[row];
    while (next < shape_.count) {
      const Digits more = NextDigits(next);
      more.Write(0, rows, scratch_.digits);
      const uint32_t range = more.range;
      for (size_t row = 0; row < rows; ++row) index[row] = index[row] * range + digits[row];
    }
    return index;
  }

  // Only the cells that rows reach are visited, and then their configurations.
  void CountSparsely(Tally<Count>& cells, Tally<Count>& totals) {
    const uint32_t* occupied = AddAndDrain(IndexCells(), weights_, rows_, cells);
    const double configurations = shape_.configurations, each = 1 / configurations;
    uint32_t* index = scratch_.index;
    // A remainder, in a form that vectorises. The half keeps the product clear of rounding.
    for (size_t i = 0, size = cells.size; i < size; ++i) {
      const int32_t cell = occupied[i], state = (cell + 0.5) * each;
      index[i] = cell - state * int32_t(configurations);
    }
    AddAndDrain(index, cells.counts, cells.size, totals);
  }

  // Returns where the tally's counts lay in the table.
  const uint32_t* AddAndDrain(const uint32_t* index, const Count* weights, size_t size,
                              Tally<Count>& tally) {
    Count *table = table_, *counts = tally.counts;
    uint32_t* reached = scratch_.unsettled;
    size_t listed = 0, kept = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < size; ++i) {
      const uint32_t cell = index[i];
      const Count before = table[cell];
      table[cell] = before + weights[i];
      reached[listed] = cell;
      listed += before == 0;
    }
    // Rows of no weight may have listed an empty cell, or one twice.
    for (size_t i = 0; i < listed; ++i) {
      const uint32_t cell = reached[i];
      const Count count = std::exchange(table[cell], 0);
      counts[kept] = count;
      reached[kept] = cell;
      kept += count != 0;
    }
    tally.size = kept;
    return reached;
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
      NextDigits(next).Write(0, rows, scratch_.digits);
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
  void Add(const Index* index, size_t first, size_t size, size_t apart = 0) {
    Count* table = table_;
    const Count* weights = weights_ + first;
    size_t row = 0;
#pragma GCC unroll 2
    for (; row + kCopies <= size; row += kCopies) {
      for (size_t copy = 0; copy < kCopies; ++copy) {
        (table + copy * apart)[index[row + copy]] += weights[row + copy];
      }
    }
    for (; row < size; ++row) table[index[row]] += weights[row];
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
