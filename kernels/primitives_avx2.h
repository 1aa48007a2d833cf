// The loops of primitives_portable.h, 256 rows at a time.
inline __m256i Load(const void* source) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(source));
}

inline bool Intersect(const uint64_t* a, const uint64_t* b, size_t words, uint64_t* both) {
  __m256i any = _mm256_setzero_si256();
  for (size_t w = 0; w < words; w += 4) {
    const __m256i rows = Load(a + w) & Load(b + w);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(both + w), rows);
    any |= rows;
  }
  return !_mm256_testz_si256(any, any);
}

// Each byte's number of bits in both `rows` and `plane`, looked up by nibble.
inline __m256i CountInBytes(__m256i rows, __m256i plane) {
  const __m256i nibble = _mm256_set1_epi8(0x0F);
  const __m256i bits =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  const __m256i low = (rows & nibble) & plane;
  const __m256i high = (_mm256_srli_epi16(rows, 4) & nibble) & _mm256_srli_epi16(plane, 4);
  return _mm256_add_epi8(_mm256_shuffle_epi8(bits, low), _mm256_shuffle_epi8(bits, high));
}

// Always writes four counts.
template <int kStates>
inline void CountStates(const Data& data, const uint64_t* a, const uint64_t* b,
                        const uint64_t* child, uint32_t* counts) {
  // A byte can take the counts of 31 vectors before it must be widened.
  constexpr size_t kRun = 31 * 4;
  const __m256i zero = _mm256_setzero_si256();
  const size_t unshifted = data.unshifted_words / 4 * 4, stride = data.word_stride;
  __m256i sums[4] = {};
  size_t w = 0;
  while (w < unshifted) {
    __m256i bytes[kStates] = {};
    for (const size_t end = w + kRun < unshifted ? w + kRun : unshifted; w < end; w += 4) {
      const __m256i rows = Load(a + w) & Load(b + w);
      for (int state = 0; state < kStates; ++state) {
        bytes[state] = _mm256_add_epi8(bytes[state], CountInBytes(rows, Load(child + state * stride + w)));
      }
    }
    for (int state = 0; state < kStates; ++state) sums[state] += _mm256_sad_epu8(bytes[state], zero);
  }
  for (; w < data.words; w += 4) {
    const __m256i rows = Load(a + w) & Load(b + w), shifts = Load(data.shifts + w);
    for (int state = 0; state < kStates; ++state) {
      const __m256i bytes = CountInBytes(rows, Load(child + state * stride + w));
      sums[state] += _mm256_sllv_epi64(_mm256_sad_epu8(bytes, zero), shifts);
    }
  }
  // Counts fit 32 bits, so one reduction serves all four.
  const __m256i low = sums[0] | _mm256_slli_epi64(sums[1], 32);
  const __m256i high = sums[2] | _mm256_slli_epi64(sums[3], 32);
  const __m256i halves = _mm256_unpacklo_epi64(low, high) + _mm256_unpackhi_epi64(low, high);
  const __m128i all = _mm256_castsi256_si128(halves) + _mm256_extracti128_si256(halves, 1);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(counts), all);
}

// For each mask of eight lanes, the numbers of its lanes.
struct Compaction {
  uint32_t lanes[256][8] = {};
  constexpr Compaction() {
    for (int mask = 0; mask < 256; ++mask) {
      for (int lane = 0, kept = 0; lane < 8; ++lane) {
        if (mask >> lane & 1) lanes[mask][kept++] = lane;
      }
    }
  }
};
alignas(32) constexpr Compaction kCompaction;

inline void Append(const uint32_t* counts, size_t size, Tally<uint32_t>& tally) {
  uint32_t* end = tally.counts + tally.size;
  for (size_t i = 0; i < size; i += 8) {
    const __m256i some = Load(counts + i);
    // Counts are below 2^31, so negating one sets its top bit.
    const __m256i negated = _mm256_sub_epi32(_mm256_setzero_si256(), some);
    unsigned occupied = _mm256_movemask_ps(_mm256_castsi256_ps(negated));
    if (size - i < 8) occupied = _bzhi_u32(occupied, size - i);
    const __m256i kept = _mm256_permutevar8x32_epi32(some, Load(kCompaction.lanes[occupied]));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(end), kept);
    end += __builtin_popcount(occupied);
  }
  tally.size = end - tally.counts;
}
