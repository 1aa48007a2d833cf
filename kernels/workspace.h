// The memory behind a thread's Scratch. It grows to fit the data and is kept between calls.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "family.h"

namespace jaxbn {

class Workspace {
 public:
  // Null if memory ran out.
  const Scratch* For(const Data& data) {
    if (memory_ && data.nodes <= nodes_ && data.rows <= rows_ && data.words <= words_) {
      return &scratch_;
    }
    nodes_ = std::max(nodes_, data.nodes);
    rows_ = std::max(rows_, data.row_stride);
    words_ = std::max(words_, data.word_stride);
    // calloc leaves pages untouched, so the parts that no family needs cost nothing.
    memory_.reset();
    memory_.reset(std::calloc(Carve(0) + kAlignment, 1));
    if (!memory_) return nullptr;
    Carve(AlignUp(reinterpret_cast<uintptr_t>(memory_.get())));
    return &scratch_;
  }

 private:
  static constexpr uintptr_t kAlignment = 64;
  static uintptr_t AlignUp(uintptr_t address) { return (address + kAlignment - 1) & -kAlignment; }

  // Lays the arrays out from an address, and returns where they end.
  uintptr_t Carve(uintptr_t next) {
    auto take = [&next](auto*& array, size_t size, size_t element_bytes) {
      array = reinterpret_cast<std::remove_reference_t<decltype(array)>>(next);
      next = AlignUp(next + (size + kSlack) * element_bytes);
    };
    take(scratch_.parents, nodes_, sizeof(int32_t));
    take(scratch_.row_sets, kPlaneDepth * words_, sizeof(uint64_t));
    take(scratch_.digits, rows_, sizeof(uint16_t));
    take(scratch_.index, rows_, sizeof(uint32_t));
    take(scratch_.keys, rows_, sizeof(uint64_t));
    take(scratch_.unsettled, rows_, sizeof(uint32_t));
    take(scratch_.slots, size_t(1) << HashBits(rows_), sizeof(uint32_t));
    take(scratch_.masked_weights, rows_, sizeof(double));
    take(scratch_.table, TableCells(rows_), sizeof(double));
    take(scratch_.totals, kPlaneCells, sizeof(double));
    take(scratch_.occupied_cells, rows_, sizeof(double));
    take(scratch_.occupied_totals, rows_, sizeof(double));
    take(scratch_.base, nodes_ / 32 + 1, sizeof(uint32_t));
    take(scratch_.tile_cells, std::min(rows_, kBaseCells) * kTileLanes, sizeof(uint32_t));
    take(scratch_.tile_totals, std::min(rows_, kBaseCells) * kTileLanes, sizeof(uint32_t));
    take(scratch_.term_tables, kTermTables, sizeof(TermTable));
    return next;
  }

  std::unique_ptr<void, decltype(&std::free)> memory_{nullptr, &std::free};
  size_t nodes_ = 0, rows_ = 0, words_ = 0;
  Scratch scratch_{};
};

}  // namespace jaxbn
