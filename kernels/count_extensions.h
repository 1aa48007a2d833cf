// All one-parent extensions of a family at once: the product of its cells' one-hot matrix with the
// data's. Rows are sorted by cell, and each cell sums its rows' tiles, 64 states at a time.
class ExtensionCounter {
 public:
  // The base's table must fit kBaseCells and the scratch table.
  ExtensionCounter(const Data& data, const Shape& base, const Scratch& scratch)
      : data_(data), scratch_(scratch), cells_(scratch.index), groups_(scratch.unsettled) {
    SortRows(base);
  }

  // The tallies of the base extended by a variable that has a lane.
  void Count(size_t variable, Tally<uint32_t>& cells, Tally<uint32_t>& totals) {
    const size_t tile = data_.lanes[variable] / kTileLanes, lane = data_.lanes[variable] % kTileLanes;
    if (tile != summed_tile_) SumTile(summed_tile_ = tile);
    const size_t states = data_.arities[variable];
    Collect(scratch_.tile_cells + lane, cell_count_, states, cells);
    Collect(scratch_.tile_totals + lane, group_count_, states, totals);
  }

 private:
  typedef uint8_t Bytes __attribute__((vector_size(kVectorBytes)));
  static constexpr size_t kVectors = kTileLanes / kVectorBytes;

  struct Entry {
    uint32_t row, weight;
  };

  static void Collect(const uint32_t* first, size_t count, size_t states, Tally<uint32_t>& tally) {
    Tally<uint32_t> local = tally;
    for (size_t i = 0; i < count; ++i) Append(first + i * kTileLanes, states, local);
    tally = local;
  }

  // A counting sort. Leaves where each occupied cell's rows end, and each configuration's cells.
  void SortRows(const Shape& base) {
    const uint16_t* digits = scratch_.digits;
    const uint32_t* weights = WeightsFor(data_, base.child, data_.repeats, scratch_);
    uint32_t* next = static_cast<uint32_t*>(scratch_.table);
    Entry* entries = reinterpret_cast<Entry*>(scratch_.keys);
    const size_t rows = data_.rows, configurations = base.configurations;
    size_t first_parent = 0;
    Digits(data_, base, base.child, first_parent).Write(0, rows, scratch_.digits);
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; ++row) ++next[digits[row]];
    uint32_t end = 0;
    size_t cells = 0, groups = 0;
    for (size_t configuration = 0; configuration < configurations; ++configuration) {
      const size_t before = cells;
      for (size_t state = 0; state < base.states; ++state) {
        uint32_t& slot = next[state * configurations + configuration];
        const uint32_t size = slot;
        slot = end;
        cells_[cells] = end += size;
        cells += size != 0;
      }
      groups_[groups] = cells;
      groups += cells != before;
    }
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; ++row) entries[next[digits[row]]++] = {uint32_t(row), weights[row]};
    std::memset(next, 0, configurations * base.states * sizeof *next);
    cell_count_ = cells;
    group_count_ = groups;
  }

  void SumTile(size_t tile) {
    const uint64_t* bits = data_.tiles + tile * data_.row_stride;
    const Entry* entries = reinterpret_cast<const Entry*>(scratch_.keys);
    for (size_t group = 0, cell = 0; group < group_count_; ++group) {
      uint32_t totals[kTileLanes] = {};
      for (; cell < groups_[group]; ++cell) {
        uint32_t counts[kTileLanes] = {};
        SumRows(bits, entries + (cell ? cells_[cell - 1] : 0), entries + cells_[cell], counts);
        for (size_t lane = 0; lane < kTileLanes; ++lane) totals[lane] += counts[lane];
        std::memcpy(scratch_.tile_cells + cell * kTileLanes, counts, sizeof counts);
      }
      std::memcpy(scratch_.tile_totals + group * kTileLanes, totals, sizeof totals);
    }
  }

  // Lane j is bit j / 8 of byte j % 8, so that a broadcast and a mask spread a tile over bytes.
  static void SumRows(const uint64_t* bits, const Entry* entry, const Entry* end, uint32_t* counts) {
    Bytes selectors[kVectors];
    for (size_t v = 0; v < kVectors; ++v) {
      Words words;
      for (size_t i = 0; i < kLanes; ++i) words[i] = uint64_t(0x0101010101010101) << (v * kLanes + i);
      selectors[v] = (Bytes)words;
    }
    while (entry < end) {
      // Bytes hold up to 255. A heavier row is added alone, with a weight of 1, and scaled.
      const uint32_t scale = entry->weight > 255 ? entry->weight : 1;
      Bytes sums[kVectors] = {};
      auto add = [&](uint32_t row, uint8_t weight) {
        const Bytes spread = (Bytes)(Words{} + bits[row]);
        for (size_t v = 0; v < kVectors; ++v) {
          sums[v] += (Bytes)((spread & selectors[v]) == selectors[v]) & weight;
        }
      };
      if (scale > 1) {
        add(entry++->row, 1);
      } else {
        for (size_t load = 0; entry < end && (load += entry->weight) <= 255; ++entry) {
          add(entry->row, entry->weight);
        }
      }
      uint8_t bytes[kTileLanes];
      std::memcpy(bytes, sums, sizeof bytes);
      for (size_t lane = 0; lane < kTileLanes; ++lane) counts[lane] += bytes[lane] * scale;
    }
  }

  const Data& data_;
  const Scratch& scratch_;
  uint32_t *const cells_, *const groups_;
  size_t cell_count_ = 0, group_count_ = 0, summed_tile_ = SIZE_MAX;
};
