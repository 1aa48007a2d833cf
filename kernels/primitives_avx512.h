// The loops of primitives_portable.h, 512 rows at a time. A plane is a whole number of vectors long.

inline __m512i Load(const void* source) { return _mm512_loadu_si512(source); }

inline bool Intersect(const uint64_t* a, const uint64_t* b, size_t words, uint64_t* both) {
  __m512i any = _mm512_setzero_si512();
  for (size_t w = 0; w < words; w += 8) {
    const __m512i rows = Load(a + w) & Load(b + w);
    _mm512_storeu_si512(both + w, rows);
    any |= rows;
  }
  return _mm512_test_epi64_mask(any, any) != 0;
}

// Always writes four counts.
template <int kStates>
inline void CountStates(const Data& data, const uint64_t* a, const uint64_t* b,
                        const uint64_t* child, uint32_t* counts) {
  __m512i sums[4] = {};
  for (size_t w = 0; w < data.words; w += 8) {
    const __m512i rows = Load(a + w) & Load(b + w), shifts = Load(data.shifts + w);
    for (int state = 0; state < kStates; ++state) {
      const __m512i matches = _mm512_popcnt_epi64(rows & Load(child + state * data.word_stride + w));
      sums[state] += _mm512_sllv_epi64(matches, shifts);
    }
  }
  // Counts fit 32 bits, so one reduction serves all four.
  const __m512i low = sums[0] | _mm512_slli_epi64(sums[1], 32);
  const __m512i high = sums[2] | _mm512_slli_epi64(sums[3], 32);
  const __m512i fours = _mm512_unpacklo_epi64(low, high) + _mm512_unpackhi_epi64(low, high);
  const __m256i halves = _mm512_castsi512_si256(fours) + _mm512_extracti64x4_epi64(fours, 1);
  const __m128i all = _mm256_castsi256_si128(halves) + _mm256_extracti128_si256(halves, 1);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(counts), all);
}

inline void Append(const uint32_t* counts, size_t size, Tally<uint32_t>& tally) {
  uint32_t* end = tally.counts + tally.size;
  for (size_t i = 0; i < size; i += 16) {
    const __m512i some = Load(counts + i);
    const __mmask16 inside = size - i >= 16 ? 0xFFFF : (1u << (size - i)) - 1;
    const __mmask16 occupied = _mm512_test_epi32_mask(some, some) & inside;
    _mm512_storeu_si512(end, _mm512_mask_compress_epi32(some, occupied, some));
    end += __builtin_popcount(occupied);
  }
  tally.size = end - tally.counts;
}
