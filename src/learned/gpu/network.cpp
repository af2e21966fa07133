// A team keeps its frame in shared memory, and shares out each stage's list of butterflies.
#include "learned/network.h"

#include "core/integer.h"

namespace twiddle::learned {
namespace {

using fft::Point;
using gpu::Int;

/// Neighbouring samples go to positions N / 16 apart. Mixing the top four bits into the lowest
/// spreads them over the banks.
template <class Position>
Position slot_of(const Program& program, Position position) {
  return position ^ (position / std::max<Index>(program.topology.points / 16, 16));
}

/// Where each part of the tables starts.
///
/// The indices are each sample's slot, and then p N + q for each butterfly. The numbers are
/// complex: each butterfly's twiddle, each bin's bias, and the band as [tap][part][bin], with the
/// factors of an input's real part and then of its imaginary part.
struct Sections {
  explicit Sections(const Program& program)
      : joints(program.topology.points),
        bias(std::ssize(program.butterflies)),
        band(bias + program.bins),
        reach(ceil_div(program.radius, 2)) {}

  Index joints;
  Index bias;
  Index band;
  /// Of the band, in complex bins.
  Index reach;
};

class NetworkKernel {
 public:
  NetworkKernel(const Program& program, const Network::Group& group)
      : program_(program), group_(group) {}

  void record(fft::GroupTransform::Load load, fft::GroupTransform::Store store) const {
    const auto samples = gather(program_.topology.points, [&](Int i) { return load(team_, i); });
    gpu::barrier();
    for (const Held& sample : samples) put(group_.indices.load(sample.index), sample.value);
    gpu::barrier();

    const auto& butterflies = program_.butterflies;
    for (auto first = butterflies.begin(); first != butterflies.end();) {
      const auto end = std::find_if(first, butterflies.end(), [&](const auto& butterfly) {
        return butterfly.joint.stage != first->joint.stage;
      });
      repeat(member_ + (first - butterflies.begin()), end - butterflies.begin(), members_,
             [&](Int b) { run_butterfly(b); });
      gpu::barrier();
      first = end;
    }

    const auto bins = gather(program_.bins, [&](Int k) { return corrected(k); });
    gpu::barrier();
    for (const Held& bin : bins)
      fft::guarded(bin.is_real, [&] { store(team_, bin.index, bin.value); });
  }

 private:
  struct Held {
    Int index;
    std::optional<gpu::Bool> is_real;
    Point value;
  };

  /// This thread's share of `count` points, in its registers.
  std::vector<Held> gather(Index count, FunctionRef<Point(Int)> point) const {
    std::vector<Held> held;
    fft::for_each_round(member_, members_, count, [&](Int i, std::optional<gpu::Bool> is_real) {
      held.push_back({i, is_real, point(i)});
    });
    return held;
  }

  Point get(Int slot) const { return fft::load_point(group_.tile, 2 * (first_slot_ + slot)); }
  void put(Int slot, const Point& value) const {
    fft::store_point(group_.tile, 2 * (first_slot_ + slot), value);
  }
  Point number(Int index) const { return fft::load_point(group_.numbers, 2 * index); }

  void run_butterfly(Int b) const {
    const Int joint = group_.indices.load(sections_.joints + b);
    const Int p = joint / program_.topology.points;
    const Int q = joint % program_.topology.points;
    const Point u = get(p);
    const Point turned = number(b) * get(q);
    put(p, u + turned);
    put(q, u - turned);
  }

  /// A position that was pruned, or lies beyond an end, gives some finite value a weight of zero.
  Point corrected(Int k) const {
    if (!program_.is_corrected()) return get(slot_of(program_, k));
    const auto add_tap = [&](Int tap, const Point& sum) {
      const Int position =
          (k + tap + (program_.topology.points - sections_.reach % program_.topology.points)) %
          program_.topology.points;
      const Point z = get(slot_of(program_, position));
      const Int first = sections_.band + 2 * program_.bins * tap + k;
      return mul_add(z.im, number(first + program_.bins), mul_add(z.re, number(first), sum));
    };
    const Point bias = number(sections_.bias + k);
    if (sections_.reach == 0) return add_tap(0, bias);
    const gpu::Variable re(bias.re);
    const gpu::Variable im(bias.im);
    gpu::repeat(0, 2 * sections_.reach + 1, 1, [&](Int tap) {
      const Point sum = add_tap(tap, {re.get(), im.get()});
      re.set(sum.re);
      im.set(sum.im);
    });
    return {re.get(), im.get()};
  }

  const Program& program_;
  const Network::Group& group_;
  Sections sections_{program_};
  int members_ = group_.schedule.team_threads;
  Int team_ = gpu::thread_index() / members_;
  Int member_ = gpu::thread_index() % members_;
  Int first_slot_ = team_ * group_.schedule.length;
};

}  // namespace

Network::GpuTables Network::gpu_tables() const {
  const Topology& topology = program_.topology;
  GpuTables tables;
  const auto add_index = [&](Index index) { tables.indices.push_back(static_cast<int>(index)); };
  const auto add_number = [&](float re, float im) {
    tables.numbers.insert(tables.numbers.end(), {re, im});
  };
  for (Index i = 0; i < topology.points; ++i) add_index(slot_of(program_, topology.reversed(i)));
  for (const Program::Butterfly& butterfly : program_.butterflies) {
    add_index(slot_of(program_, butterfly.joint.p) * topology.points +
              slot_of(program_, butterfly.joint.q));
    add_number(butterfly.twiddle.real(), butterfly.twiddle.imag());
  }
  if (!program_.is_corrected()) return tables;

  tables.numbers.insert(tables.numbers.end(), program_.bias.begin(), program_.bias.end());
  const Index reach = Sections(program_).reach;
  for (Index offset = -2 * reach; offset < 2 * (reach + 1); ++offset) {
    for (Index row = 0; row < 2 * program_.bins; row += 2)
      add_number(program_.weight(row, row + offset), program_.weight(row + 1, row + offset));
  }
  return tables;
}

void Network::record(const Group& group, fft::GroupTransform::Load load,
                     fft::GroupTransform::Store store) const {
  NetworkKernel(program_, group).record(load, store);
}

}  // namespace twiddle::learned
