// The choices are cut into segments, and a thread goes through one segment for one expert. The
// choices that name no expert count as those of one more. With several segments, a first launch
// counts each one's ids below each expert, from which all the offsets follow by sums.
#include "moe/gpu/counting_sort.h"

#include "core/check.h"
#include "core/integer.h"
#include "gpu/runtime.h"
#include "moe/gpu/elements.h"

namespace twiddle::moe {
namespace {

using gpu::Int;
using gpu::Space;

constexpr int kSortThreads = 256;
constexpr Index kLeastSegment = 256;
constexpr Index kMostSegments = 128;

Index segments_of(Index choices) {
  return std::clamp<Index>(choices / kLeastSegment, 1, kMostSegments);
}

class SortKernel {
 public:
  void record_counts() const {
    const Int below = count_below();
    when(expert_ < experts_ + 2, [&] { counts_.store(count_at(segment_, expert_), below); });
  }

  void record_places() const {
    const WordTable offsets("offsets", Space::output);
    const WordTable order("order", Space::output);
    const WordTable picks("picks", Space::output);
    const gpu::Variable offset(Int(0));
    const gpu::Variable row(Int(0));
    const Int own = min(expert_, experts_);
    when(
        equal(segments_, 1), [&] { offset.set(count_below()); },
        [&] {
          repeat(0, segments_, 1, [&](Int segment) {
            const Int below = counts_.load(count_at(segment, own));
            offset.set(offset.get() + below);
            row.set(row.get() + select(segment < segment_,
                                       counts_.load(count_at(segment, own + 1)) - below, 0));
          });
        });
    when(both(equal(segment_, 0), equal(own, expert_)),
         [&] { offsets.store(own, 0, offset.get()); });
    row.set(row.get() + offset.get());
    for_each_choice([&](Int choice, Int id) {
      when(equal(id, expert_), [&] {
        order.store(row.get(), 0, choice);
        picks.store(choice, 0, select(expert_ < experts_, row.get(), -1));
        row.set(row.get() + 1);
      });
    });
  }

 private:
  Int count_at(Int segment, Int expert) const { return segment * (experts_ + 2) + expert; }

  Int count_below() const {
    const gpu::Variable count(Int(0));
    for_each_choice(
        [&](Int /*choice*/, Int id) { count.set(count.get() + select(id < expert_, Int(1), 0)); });
    return count.get();
  }

  /// The group reads its segment's ids together, a run at a time.
  void for_each_choice(FunctionRef<void(Int choice, Int id)> body) const {
    constexpr int kInFlight = 8;
    const Int length = (choices_ + segments_ - 1) / segments_;
    const Int end = min((segment_ + 1) * length, choices_);
    repeat(segment_ * length, end, kSortThreads, [&](Int first) {
      const Int own = min(first + gpu::thread_index(), end - 1);
      const Int id = ids_.load_below(experts_, own / k_, own % k_);
      run_.store(gpu::thread_index(),
                 select(first + gpu::thread_index() < end, id, 2 * gpu::kMostItems - 1));
      gpu::barrier();
      repeat(0, min(end - first, kSortThreads), kInFlight, [&](Int start) {
        std::array<Int, kInFlight> ids;
        for (int i = 0; i < kInFlight; ++i) ids.at(i) = run_.load(start + i);
        for (int i = 0; i < kInFlight; ++i) body(first + start + i, ids.at(i));
      });
      gpu::barrier();
    });
  }

  WordTable<> ids_{"ids", Space::input};
  gpu::Ints counts_{"counts", Space::output};
  gpu::Ints run_{"run", Space::shared, kSortThreads};
  Int choices_ = gpu::scalar("choices");
  Int k_ = gpu::scalar("k");
  Int experts_ = gpu::scalar("experts");
  Int segments_ = gpu::scalar("segments");
  Int segment_ = gpu::group_index() % segments_;
  Int expert_ = gpu::group_index() / segments_ * kSortThreads + gpu::thread_index();
};

}  // namespace

gpu::Kernel make_count_kernel() {
  return gpu::record("count_by_expert", kSortThreads, [] { SortKernel().record_counts(); });
}

gpu::Kernel make_sort_kernel() {
  return gpu::record("sort_by_expert", kSortThreads, [] { SortKernel().record_places(); });
}

Index sort_scratch_bytes(Index choices, Index experts) {
  return segments_of(choices) > 1 ? 4 * segments_of(choices) * (experts + 2) : 0;
}

void launch_sort(const Integers& ids, const UntypedView& offsets, const UntypedView& order,
                 const UntypedView& picks, std::byte* scratch, Stream stream) {
  gpu::Runtime& runtime = gpu::runtime_for(ids.device);
  const gpu::Limits limits = runtime.limits();
  const Index choices = ids.layout.size();
  const Index experts = offsets.layout.size() - 1;
  const Index segments = segments_of(choices);
  require_in_range("the size of ids", choices, 0,
                   std::min(limits.loop_rounds / 2 * kMostSegments, gpu::kMostItems));
  const UntypedView counts(scratch, Layout({sort_scratch_bytes(choices, experts) / 4}), 4,
                           ids.device);
  gpu::Arguments arguments = {{"counts", gpu::whole("the table that sorts ids", counts, limits)},
                              {"choices", choices},
                              {"k", std::max<Index>(ids.layout.shape()[1], 1)},
                              {"experts", experts},
                              {"segments", segments}};
  describe(arguments, "ids", ids, limits);
  const Index groups = segments * ceil_div(experts + 2, kSortThreads);
  if (segments > 1)
    runtime.compile_once("count", [] { return make_count_kernel(); })
        .launch(groups, arguments, stream);
  describe(arguments, "offsets", offsets, limits);
  describe(arguments, "order", order, limits);
  describe(arguments, "picks", picks, limits);
  runtime.compile_once("sort", [] { return make_sort_kernel(); }).launch(groups, arguments, stream);
}

}  // namespace twiddle::moe
