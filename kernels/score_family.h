// Scores one family by the cheapest way of counting it. Included once per instruction set.
#include "formulas.h"
#include "count_planes.h"
#include "count_rows.h"

inline Shape Measure(const Data& data, const Family& family, int32_t* parents) {
  Shape shape{parents, 0, size_t(data.arities[family.child]), 1, 0};
  double unlogged = 1;
  for (size_t word = 0; word * 32 < data.nodes; ++word) {
    for (uint32_t bits = family.parents[word]; bits; bits &= bits - 1) {
      const size_t parent = word * 32 + __builtin_ctz(bits);
      // A constant parent splits no rows.
      if (parent >= data.nodes || data.arities[parent] < 2) continue;
      parents[shape.count++] = parent;
      shape.configurations *= data.arities[parent];
      unlogged *= data.arities[parent];
      if (unlogged > 1e300) {
        shape.log_configurations += std::log(unlogged);
        unlogged = 1;
      }
    }
  }
  shape.log_configurations += std::log(unlogged);
  return shape;
}

// Planes cost a pass over the words for each cell, and a histogram about two cycles a row.
inline bool PlanesAreCheaper(const Data& data, const Shape& shape) {
  const double cells = shape.configurations * shape.states;
  if (cells > kPlaneCells || shape.states > data.plane_states) return false;
  for (size_t i = 0; i < shape.count; ++i) {
    if (size_t(data.arities[shape.parents[i]]) > data.plane_states) return false;
  }
  return cells * (data.words * kCyclesPerWord + 5) < 2.0 * data.rows + 100;
}

template <typename Count>
inline double ScoreWith(const Data& data, const Family& family, const Shape& shape,
                        const Scratch& scratch, const Count* weights) {
  Tally<Count> cells{static_cast<Count*>(scratch.large_cells)};
  Tally<Count> totals{static_cast<Count*>(scratch.large_totals)};
  if constexpr (std::is_integral_v<Count>) {
    if (PlanesAreCheaper(data, shape)) {
      PlaneCounter(data, family, shape, scratch).Count(cells, totals);
      return Evaluate(family, shape, cells, totals);
    }
  }
  RowCounter<Count>(data, family, shape, scratch, weights).Run(cells, totals);
  return Evaluate(family, shape, cells, totals);
}

double ScoreFamily(const Data& data, const Family& family, const Scratch& scratch) {
  if (family.child < 0 || size_t(family.child) >= data.nodes) return NAN;
  const Shape shape = Measure(data, family, scratch.parents);
  if (shape.states < 2) return 0;
  return data.repeats ? ScoreWith(data, family, shape, scratch, data.repeats)
                      : ScoreWith(data, family, shape, scratch, data.weights);
}
