// The XLA custom call: unpacks the batch, picks the instruction set and shares out the families.
#include <atomic>
#include <chrono>
#include <string_view>
#include <thread>
#include <vector>

#include "family.h"
#include "workspace.h"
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
  if (most != "portable" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (most != "avx2" && __builtin_cpu_supports("avx512vpopcntdq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
      return {"avx512", avx512::ScoreFamily};
    }
    return {"avx2", avx2::ScoreFamily};
  }
#endif
  return {"portable", portable::ScoreFamily};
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

struct Task {
  size_t member;
  Family family;
  double* score;
};

// Helpers share ownership: one that starts after the call has returned finds no task left.
struct Work {
  std::vector<Data> members;
  std::vector<Task> tasks;
  std::atomic<size_t> claimed{0}, finished{0};
  std::atomic<bool> out_of_memory{false};

  // Scores a few tasks, and says whether there were any.
  bool TakeTurn() {
    constexpr size_t kTasksPerTurn = 4;
    thread_local Workspace workspace;
    const size_t first = claimed.fetch_add(kTasksPerTurn, std::memory_order_relaxed);
    if (first >= tasks.size()) return false;
    const size_t last = std::min(first + kTasksPerTurn, tasks.size());
    for (size_t i = first; i < last; ++i) {
      const Data& data = members[tasks[i].member];
      if (const Scratch* scratch = workspace.For(data)) {
        *tasks[i].score = kChosen.kernel(data, tasks[i].family, *scratch);
      } else {
        out_of_memory = true;
      }
    }
    finished.fetch_add(last - first, std::memory_order_release);
    return true;
  }
};

std::atomic<int64_t> calls_running{0};

// Waking a thread costs tens of microseconds, so the caller starts alone and measures its pace.
void Finish(const std::shared_ptr<Work>& work, ffi::ThreadPool& pool) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kTrial{10}, kWorthAHelper{150};
  ++calls_running;
  const auto began = Clock::now();
  while (work->TakeTurn() && Clock::now() - began < kTrial) {}
  const size_t done = work->finished, left = work->tasks.size() - done;
  if (left > 0) {
    const int64_t useful = (Clock::now() - began) * left / done / kWorthAHelper;
    // Other runs may be using the cores already.
    const int64_t idle = pool.num_threads() / calls_running - 1;
    for (int64_t helper = 0; helper < std::min(useful, idle); ++helper) {
      pool.Schedule([work] { while (work->TakeTurn()) {} });
    }
    while (work->TakeTurn()) {}
    while (work->finished.load(std::memory_order_acquire) < work->tasks.size()) {
      std::this_thread::yield();
    }
  }
  --calls_running;
}

using Operand = ffi::AnyBuffer;

ffi::Error Scores(ffi::ThreadPool pool, Operand arities, Operand codes, Operand weights,
                  Operand masks, Operand repeats, Operand planes, Operand mask_planes,
                  Operand shifts, Operand extent, Operand ess, Operand children, Operand parents,
                  Operand active, int32_t formula, ffi::ResultBuffer<ffi::F64> scores) {
  if (scores->element_count() == 0) return ffi::Error::Success();
  const auto shape = scores->dimensions();
  const size_t families = shape.back(), words = SizeFromEnd(parents, 1);
  auto work = std::make_shared<Work>();
  work->tasks.reserve(std::min<size_t>(scores->element_count(), 4096));
  for (size_t index = 0; index * families < scores->element_count(); ++index) {
    const Member member(shape.first(shape.size() - 1), index);
    const int32_t* used = member.Of<int32_t>(extent);
    work->members.push_back(
        {SizeFromEnd(codes, 2), size_t(used[0]), SizeFromEnd(codes, 1), size_t(used[1]),
         SizeFromEnd(planes, 1), SizeFromEnd(planes, 2), member.Of<int32_t>(arities),
         member.Of<uint16_t>(codes), member.Of<double>(weights), member.Of<uint8_t>(masks),
         member.Of<uint32_t>(repeats), member.Of<uint64_t>(planes),
         member.Of<uint64_t>(mask_planes), member.Of<uint64_t>(shifts)});
    const int32_t* child = member.Of<int32_t>(children);
    const uint32_t* sets = member.Of<uint32_t>(parents);
    const uint8_t* wanted = member.Of<uint8_t>(active);
    const double sample_size = *member.Of<double>(ess);
    double* out = scores->typed_data() + index * families;
    for (size_t i = 0; i < families; ++i) {
      out[i] = 0;
      if (!wanted[i]) continue;
      const Family family{child[i], sets + i * words, Formula(formula), sample_size};
      work->tasks.push_back({index, family, out + i});
    }
  }
  Finish(work, pool);
  if (work->out_of_memory) {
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
                                  .Arg<jaxbn::Operand>()  // extent
                                  .Arg<jaxbn::Operand>()  // ess
                                  .Arg<jaxbn::Operand>()  // children
                                  .Arg<jaxbn::Operand>()  // parents
                                  .Arg<jaxbn::Operand>()  // active
                                  .Attr<int32_t>("formula")
                                  .Ret<xla::ffi::Buffer<xla::ffi::F64>>());

#pragma GCC visibility pop
