// Small tables: split the set of rows by each parent's bit planes, and popcount the leaves.
class PlaneCounter {
 public:
  PlaneCounter(const Data& data, const Shape& shape, const Scratch& scratch)
      : data_(data), shape_(shape), scratch_(scratch), child_(shape.child) {}

  void Count(Tally<uint32_t>& cells, Tally<uint32_t>& totals) {
    uint64_t* rows = scratch_.row_sets;
    if (data_.masks) {
      std::memcpy(rows, data_.mask_planes + child_ * data_.word_stride, data_.words * 8);
    } else {
      std::memset(rows, 0xFF, data_.words * 8);
    }
    if (shape_.count == 0) {
      CountConfiguration(rows, rows);
    } else {
      Split(rows, 0);
    }
    Drain(static_cast<uint32_t*>(scratch_.table), seen_ * shape_.states, cells);
    Append(static_cast<uint32_t*>(scratch_.totals), seen_, totals);
  }

 private:
  const uint64_t* Plane(size_t variable, size_t state) const {
    return data_.planes + (variable * data_.plane_states + state) * data_.word_stride;
  }

  void Split(uint64_t* rows, size_t depth) {
    const int32_t parent = shape_.parents[depth];
    uint64_t* narrowed = rows + data_.words;
    for (int32_t state = 0; state < data_.arities[parent]; ++state) {
      if (depth + 1 == shape_.count) {
        CountConfiguration(rows, Plane(parent, state));
      } else if (Intersect(rows, Plane(parent, state), data_.words, narrowed)) {
        Split(narrowed, depth + 1);
      }
    }
  }

  void CountConfiguration(const uint64_t* a, const uint64_t* b) {
    uint32_t* counts = static_cast<uint32_t*>(scratch_.table) + seen_ * shape_.states;
    for (size_t state = 0; state < shape_.states; state += 4) {
      const uint64_t* child = Plane(child_, state);
      switch (shape_.states - state) {
        case 1: CountStates<1>(data_, a, b, child, counts + state); break;
        case 2: CountStates<2>(data_, a, b, child, counts + state); break;
        case 3: CountStates<3>(data_, a, b, child, counts + state); break;
        default: CountStates<4>(data_, a, b, child, counts + state);
      }
    }
    uint32_t total = 0;
    for (size_t state = 0; state < shape_.states; ++state) total += counts[state];
    static_cast<uint32_t*>(scratch_.totals)[seen_++] = total;
  }

  const Data& data_;
  const Shape& shape_;
  const Scratch& scratch_;
  const size_t child_;
  size_t seen_ = 0;
};
