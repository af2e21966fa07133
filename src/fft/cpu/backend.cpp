// The FFT plan on the CPU: tables, and the sharing of tiles among threads.
#include "fft/backend.h"

#include "core/batch.h"
#include "core/check.h"
#include "core/integer.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/thread_count.h"
#include "fft/cpu/kernels.h"
#include "simd/isa.h"

namespace twiddle::fft {
namespace {

/// About 50 microseconds of work: less does not repay waking a thread.
constexpr Index kLeastPointsPerThread = Index{1} << 16;
constexpr Index kTasksPerThread = 4;

template <class T, bool kReal>
class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Problem& problem)
      : problem_(problem), tables_(problem.length()), kernels_(simd::dispatch<FftKernels<T>>()) {}

  void run(Direction direction, const UntypedView& in, const UntypedView& out,
           const RunOptions& options) const override {
    Batch batch;
    for (int axis = 0; axis < in.layout.rank(); ++axis) {
      if (axis != problem_.axis) batch.add_axis(in.layout, out.layout, axis);
    }
    const Index signals = batch.items();
    const int threads = threads_for(options.threads);
    const Index task_signals =
        round_up(ceil_div(signals, threads == 1 ? 1 : kTasksPerThread * threads), kernels_.lanes);
    const Scratch scratch(workspace_bytes(options.threads), options.workspace);

    parallel_for(ceil_div(signals, task_signals), threads, [&](Index task, int slot) {
      T* const memory = reinterpret_cast<T*>(scratch.data() + slot * slot_bytes());
      Lines<T> lines;
      lines.in_stride = in.layout.strides()[problem_.axis];
      lines.out_stride = out.layout.strides()[problem_.axis];
      const Index end = std::min(signals, (task + 1) * task_signals);
      for (Index first = task * task_signals; first < end; first += kernels_.lanes) {
        for (Index lane = 0; lane < kernels_.lanes; ++lane) {
          const Batch::Offsets at = batch.offsets(std::min(first + lane, end - 1));
          lines.in[lane] = reinterpret_cast<const T*>(in.data + at.in * in.element_bytes);
          lines.out[lane] = reinterpret_cast<T*>(out.data + at.out * out.element_bytes);
        }
        if constexpr (kReal) {
          kernels_.real(tables_, direction, lines, memory);
        } else {
          kernels_.complex(tables_, direction, lines, memory);
        }
      }
    });
  }

  Index workspace_bytes(int threads) const override { return threads_for(threads) * slot_bytes(); }

  std::string schedule() const override {
    return fmt::format("{}, {} signals per tile, complex {}", simd::name_of(simd::active_isa()),
                       kernels_.lanes, to_string(complex_tables().schedule));
  }

 private:
  const Tables<T>& complex_tables() const {
    if constexpr (kReal) {
      return tables_.complex;
    } else {
      return tables_;
    }
  }

  Index slot_bytes() const {
    const Index slots = complex_tables().slots + (kReal ? problem_.bins() : 0);
    return round_up(slots * 2 * kernels_.lanes * Index{sizeof(T)}, kAlignment);
  }

  int threads_for(int most_threads) const {
    const Index points = problem_.shape.elements();
    const Index tiles = ceil_div(points / problem_.length(), kernels_.lanes);
    return static_cast<int>(std::clamp<Index>(std::min(points / kLeastPointsPerThread, tiles), 1,
                                              resolve_threads(most_threads)));
  }

  Problem problem_;
  std::conditional_t<kReal, RealTables<T>, Tables<T>> tables_;
  FftKernels<T> kernels_;
};

template <class T>
std::unique_ptr<Backend> make_in_precision(const Problem& problem) {
  if (problem.is_real) return std::make_unique<CpuBackend<T, true>>(problem);
  return std::make_unique<CpuBackend<T, false>>(problem);
}

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Problem& problem) try {
  return problem.is_double ? make_in_precision<double>(problem) : make_in_precision<float>(problem);
} catch (const std::bad_alloc&) {
  fail(ErrorKind::out_of_memory, "cannot allocate the tables for length {}", problem.length());
}

}  // namespace twiddle::fft
