// Larger tables: number each row's configuration, then add its weight to a histogram.
template <typename Count>
class RowCounter {
 public:
  RowCounter(const Data& data, const Family& family, const Shape& shape, const Scratch& scratch,
             const Count* weights)
      : data_(data), shape_(shape), scratch_(scratch), rows_(data.rows), child_(family.child),
        weights_(weights), table_(static_cast<Count*>(scratch.table)) {
    if (!data.masks) return;
    Count* masked = static_cast<Count*>(scratch.masked_weights);
    const uint8_t* mask = data.masks + child_ * data.row_stride;
    for (size_t row = 0; row < data.rows; ++row) masked[row] = weights[row] * mask[row];
    weights_ = masked;
  }

  void Run(Tally<Count>& cells, Tally<Count>& totals) {
    const double size = shape_.configurations * shape_.states;
    // Past this, sweeping the empty cells costs more than renumbering.
    if (size <= 12.0 * rows_ && size <= 0x1p32) {
      const size_t configurations = shape_.configurations;
      if (size <= 0x1p16) {
        size_t next = 0;
        TakeDigits(next, Column(child_), shape_.states);
        Add(scratch_.digits);
      } else {
        Add(Combine(scratch_.index));
      }
      return SiftTable(configurations, cells, totals);
    }
    RenumberConfigurations();
    uint32_t* index = scratch_.index;
    const uint16_t* child = Column(child_);
    const size_t rows = rows_;
    if (shape_.states <= kCellsPerRow && rows * shape_.states <= UINT32_MAX) {
      for (size_t row = 0; row < rows; ++row) index[row] += child[row] * uint32_t(rows);
      Add(index);
      return SiftTable(rows, cells, totals);
    }
    Add(index);
    Sift(table_, rows, totals);
    for (size_t row = 0; row < rows; ++row) scratch_.keys[row] = uint64_t(index[row]) << 16 | child[row];
    FindRepresentatives();
    Add(index);
    Sift(table_, rows, cells);
  }

 private:
  const uint16_t* Column(size_t variable) const { return data_.codes + variable * data_.row_stride; }

  // Appends parents from `next` on to a column, as digits, while they fit 16 bits. Narrow lanes
  // make this several times faster than working on the final index. Returns the digits' range.
  size_t TakeDigits(size_t& next, const uint16_t* from, size_t range) {
    uint16_t* digits = scratch_.digits;
    const size_t rows = rows_;
    for (; next < shape_.count; ++next) {
      const uint16_t arity = data_.arities[shape_.parents[next]];
      if (range * arity > 0x10000) break;
      const uint16_t* column = Column(shape_.parents[next]);
      for (size_t row = 0; row < rows; ++row) digits[row] = from[row] * arity + column[row];
      from = digits;
      range *= arity;
    }
    if (from != digits) std::memcpy(digits, from, rows * sizeof *digits);
    return range;
  }

  template <typename Key>
  size_t AppendDigits(size_t& next, Key* keys) {
    const int32_t first = shape_.parents[next++];
    const Key range = TakeDigits(next, Column(first), data_.arities[first]);
    const uint16_t* digits = scratch_.digits;
    const size_t rows = rows_;
    for (size_t row = 0; row < rows; ++row) keys[row] = keys[row] * range + digits[row];
    return range;
  }

  // Each row's cell in a table whose slowest axis is the child.
  const uint32_t* Combine(uint32_t* index) {
    const uint16_t* child = Column(child_);
    const size_t rows = rows_;
    for (size_t row = 0; row < rows; ++row) index[row] = child[row];
    for (size_t next = 0; next < shape_.count;) AppendDigits(next, index);
    return index;
  }

  // Numbers each configuration by one of its rows, however many the parents are.
  void RenumberConfigurations() {
    uint64_t* keys = scratch_.keys;
    std::memset(keys, 0, rows_ * sizeof *keys);
    double range = 1;
    for (size_t next = 0; next < shape_.count;) {
      if (range >= 0x1p48) {
        FindRepresentatives();
        for (size_t row = 0; row < rows_; ++row) keys[row] = scratch_.index[row];
        range = rows_;
      }
      range *= AppendDigits(next, keys);
    }
    FindRepresentatives();
  }

  // Gives the rows with equal keys the same index: that of one of them.
  //
  // Rows overwrite each other in a hash table, and those that share the survivor's key are done.
  // The rest try another hash. Unlike probing, this has no branches and needs no clearing.
  void FindRepresentatives() {
    constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;
    const uint64_t* keys = scratch_.keys;
    uint32_t *index = scratch_.index, *slots = scratch_.slots, *unsettled = scratch_.unsettled;
    const size_t rows = rows_;
    int shift = 64 - HashBits(rows);
    for (size_t row = 0; row < rows; ++row) index[row] = keys[row] * kGolden >> shift;
    for (size_t row = 0; row < rows; ++row) slots[index[row]] = row;
    size_t left = 0;
    for (size_t row = 0; row < rows; ++row) {
      const uint32_t survivor = index[row] = slots[index[row]];
      unsettled[left] = row;
      left += keys[survivor] != keys[row];
    }
    for (uint64_t multiplier = kGolden * kGolden; left > 0; multiplier *= kGolden) {
      const size_t entrants = left;
      shift = 64 - HashBits(entrants * 4 < rows ? entrants * 4 : rows);
      for (size_t i = 0; i < entrants; ++i) {
        slots[keys[unsettled[i]] * multiplier >> shift] = unsettled[i];
      }
      left = 0;
      for (size_t i = 0; i < entrants; ++i) {
        const uint32_t row = unsettled[i];
        const uint32_t survivor = index[row] = slots[keys[row] * multiplier >> shift];
        unsettled[left] = row;
        left += keys[survivor] != keys[row];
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

  void SiftTable(size_t configurations, Tally<Count>& cells, Tally<Count>& totals) {
    Count* sums = static_cast<Count*>(scratch_.totals);
    // In blocks, so that the sums stay in the first-level cache.
    for (size_t first = 0; first < configurations; first += kPlaneCells) {
      const size_t size = configurations - first < kPlaneCells ? configurations - first : kPlaneCells;
      std::memset(sums, 0, size * sizeof(Count));
      for (size_t state = 0; state < shape_.states; ++state) {
        Count* counts = table_ + state * configurations + first;
        for (size_t i = 0; i < size; ++i) sums[i] += counts[i];
        Sift(counts, size, cells);
      }
      Sift(sums, size, totals);
    }
  }

  const Data& data_;
  const Shape& shape_;
  const Scratch& scratch_;
  const size_t rows_, child_;
  const Count* weights_;
  Count* const table_;
};
