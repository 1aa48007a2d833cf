// The XLA custom call: picks the instruction set and unpacks the batch.
#include <string_view>

#include "family.h"
#include "work.h"
#include "xla/ffi/api/ffi.h"

namespace jaxbn {
namespace {

namespace ffi = xla::ffi;

struct InstructionSet {
  const char* name;
  Kernel* kernel;
};

// The best that the processor has. JAXBN_INSTRUCTIONS can name a lesser one.
InstructionSet ChooseInstructionSet() {
#if defined(__x86_64__)
  const char* setting = std::getenv("JAXBN_INSTRUCTIONS");
  const std::string_view most = setting ? setting : "";
  __builtin_cpu_init();
  if (most != "portable" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    if (most != "avx2" && __builtin_cpu_supports("avx512vpopcntdq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
      return {"avx512", avx512::ScoreFamilies};
    }
    return {"avx2", avx2::ScoreFamilies};
  }
#endif
  return {"portable", portable::ScoreFamilies};
}

const InstructionSet kChosen = ChooseInstructionSet();

// The part of an operand that belongs to one member of the batch. Each vmap adds a leading axis
// to every operand, of size 1 where the operand is shared.
class Member {
 public:
  Member(ffi::Span<const int64_t> batch_shape, size_t index) : shape_(batch_shape), index_(index) {}

  // Null if the operand is empty.
  template <typename T>
  const T* Of(const ffi::AnyBuffer& operand) const {
    if (operand.element_count() == 0) return nullptr;
    const auto sizes = operand.dimensions();
    size_t stride = 1, offset = 0, rest = index_;
    for (size_t axis = sizes.size(); axis-- > 0; stride *= sizes[axis]) {
      if (axis >= shape_.size()) continue;
      if (sizes[axis] > 1) offset += rest % shape_[axis] * stride;
      rest /= shape_[axis];
    }
    return static_cast<const T*>(operand.untyped_data()) + offset;
  }

 private:
  ffi::Span<const int64_t> shape_;
  size_t index_;
};

size_t SizeFromEnd(const ffi::AnyBuffer& operand, size_t place) {
  return operand.dimensions()[operand.dimensions().size() - place];
}

using Operand = ffi::AnyBuffer;

ffi::Error Scores(ffi::ThreadPool pool, Operand arities, Operand codes, Operand weights,
                  Operand masks, Operand repeats, Operand planes, Operand mask_planes,
                  Operand shifts, Operand tiles, Operand lanes, Operand extent, Operand total,
                  Operand ess, Operand children, Operand parents, Operand active, int32_t formula,
                  ffi::ResultBuffer<ffi::F64> scores) {
  if (scores->element_count() == 0) return ffi::Error::Success();
  const auto shape = scores->dimensions();
  const size_t families = shape.back();
  auto work = std::make_shared<Work>(kChosen.kernel);
  for (size_t index = 0; index * families < scores->element_count(); ++index) {
    const Member member(shape.first(shape.size() - 1), index);
    Data data;
    data.nodes = SizeFromEnd(codes, 2);
    data.rows = member.Of<int32_t>(extent)[0];
    data.row_stride = SizeFromEnd(codes, 1);
    data.words = member.Of<int32_t>(extent)[1];
    data.word_stride = SizeFromEnd(planes, 1);
    data.plane_states = SizeFromEnd(planes, 2);
    data.arities = member.Of<int32_t>(arities);
    data.codes = member.Of<uint16_t>(codes);
    data.weights = member.Of<double>(weights);
    data.masks = member.Of<uint8_t>(masks);
    data.repeats = member.Of<uint32_t>(repeats);
    data.planes = member.Of<uint64_t>(planes);
    data.mask_planes = member.Of<uint64_t>(mask_planes);
    data.shifts = member.Of<uint64_t>(shifts);
    data.tiles = member.Of<uint64_t>(tiles);
    data.lanes = member.Of<int32_t>(lanes);
    data.total = *member.Of<double>(total);
    data.ess = *member.Of<double>(ess);
    data.formula = Formula(formula);
    data.unshifted_words = data.shifts ? member.Of<int32_t>(extent)[2] : 0;
    work->Add(data, member.Of<int32_t>(children), member.Of<uint32_t>(parents),
              member.Of<uint8_t>(active), families, scores->typed_data() + index * families);
  }
  if (!Work::Finish(work, pool)) {
    return ffi::Error(ffi::ErrorCode::kResourceExhausted, "no memory for counting; use fewer rows");
  }
  return ffi::Error::Success();
}

}  // namespace
}  // namespace jaxbn

#pragma GCC visibility push(default)

extern "C" const char* JaxbnInstructionSet() { return jaxbn::kChosen.name; }

XLA_FFI_DEFINE_HANDLER_SYMBOL(JaxbnScores, jaxbn::Scores,
                              xla::ffi::Ffi::Bind()
                                  .Ctx<xla::ffi::ThreadPool>()
                                  .Arg<jaxbn::Operand>()  // arities
                                  .Arg<jaxbn::Operand>()  // codes
                                  .Arg<jaxbn::Operand>()  // weights
                                  .Arg<jaxbn::Operand>()  // masks
                                  .Arg<jaxbn::Operand>()  // repeats
                                  .Arg<jaxbn::Operand>()  // planes
                                  .Arg<jaxbn::Operand>()  // mask_planes
                                  .Arg<jaxbn::Operand>()  // shifts
                                  .Arg<jaxbn::Operand>()  // tiles
                                  .Arg<jaxbn::Operand>()  // lanes
                                  .Arg<jaxbn::Operand>()  // extent
                                  .Arg<jaxbn::Operand>()  // total
                                  .Arg<jaxbn::Operand>()  // ess
                                  .Arg<jaxbn::Operand>()  // children
                                  .Arg<jaxbn::Operand>()  // parents
                                  .Arg<jaxbn::Operand>()  // active
                                  .Attr<int32_t>("formula")
                                  .Ret<xla::ffi::Buffer<xla::ffi::F64>>());

#pragma GCC visibility pop
