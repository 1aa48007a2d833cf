// What the FFI handler shares with the kernels that are compiled once per instruction set.
#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include "data.h"

namespace jaxbn {

struct Family {
  int32_t child;
  const uint32_t* parents;
  double* score;
};

// The occupied cells of a table, in any order.
template <typename Count>
struct Tally {
  Count* counts;
  size_t size = 0;
};

// A score's term for each small count, under one prior.
constexpr size_t kSmallCounts = 64, kTermTables = 512;
struct TermTable {
  double prior, total, log_prior, at_one, rounder;
  double terms[kSmallCounts + 1];
};

// The most cells of a table that is indexed directly, which bounds memory by the rows.
constexpr size_t kCellsPerRow = 8;
inline size_t TableCells(size_t rows) {
  return std::clamp<size_t>(kCellsPerRow * rows, 1 << 20, INT32_MAX);
}
// Bit planes take no larger table. Its parents, of two states or more, number under kPlaneDepth.
constexpr size_t kPlaneCells = 2048;
constexpr size_t kPlaneDepth = 12;
// A tile holds this many states of a row. Extensions are counted together up to kBaseCells.
constexpr size_t kTileLanes = 64;
constexpr size_t kBaseCells = 1 << 16;
// Vector loads and stores may run this many elements past the end of an array.
constexpr size_t kSlack = 64;

inline int HashBits(size_t rows) { return 65 - __builtin_clzll(rows | 8); }

// One thread's working memory. The sizes are in workspace.h.
struct Scratch {
  int32_t* parents;
  uint64_t* row_sets;
  uint16_t* digits;
  uint32_t* index;
  uint64_t* keys;
  uint32_t* unsettled;
  uint32_t* slots;
  void* masked_weights;
  void* table;  // All zero between families.
  void* totals;
  void* occupied_cells;
  void* occupied_totals;
  uint32_t* base;
  uint32_t* tile_cells;
  uint32_t* tile_totals;
  TermTable* term_tables;
};

// Scores families. If `related`, they share a child, and each adds at most one parent to the set
// that the first two have in common.
using Kernel = void(const Data&, const Family*, size_t count, bool related, const Scratch&);

namespace portable {
Kernel ScoreFamilies;
}
#if defined(__x86_64__)
namespace avx2 {
Kernel ScoreFamilies;
}
namespace avx512 {
Kernel ScoreFamilies;
}
#endif

}  // namespace jaxbn
