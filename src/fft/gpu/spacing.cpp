#include "fft/gpu/spacing.h"

#include <algorithm>
#include <functional>

#include "core/function_ref.h"

namespace twiddle::fft {
namespace {

/// The pattern of a group's first threads stands for the rest.
constexpr Index kSampledThreads = 96;

class Spacer {
 public:
  Spacer(const GroupSchedule& schedule, Index slot_bytes, Index shared_bytes)
      : schedule_(schedule),
        banks_(kBankRowBytes / slot_bytes),
        most_pitch_(std::min(shared_bytes / slot_bytes / schedule.teams,
                             schedule.length * 5 / 4 + banks_)) {}

  Spacing in_order() const {
    return best_of({{}}, [&](const Spacing& spacing) {
      return conflicts(spacing, schedule_.length, std::identity());
    });
  }

  /// A butterfly's points must lie a whole number of periods apart, or within one, so that their
  /// padding is known while recording and costs no arithmetic.
  Spacing exchange(Index span, Index radix, Index next_radix) const {
    const Index readers = schedule_.length / next_radix;
    std::vector<Spacing> paddings = {{}};
    for (Index period = span * radix;
         readers % period == 0 && period <= std::max(span * radix, 2 * banks_); period *= 2) {
      for (Index pad = 1; pad < banks_; ++pad) paddings.push_back({.period = period, .pad = pad});
    }
    return best_of(paddings, [&](const Spacing& spacing) {
      return conflicts(spacing, readers, std::identity()) +
             conflicts(spacing, schedule_.length / radix,
                       [&](Index butterfly) { return first_output(butterfly, span, radix); });
    });
  }

 private:
  Spacing best_of(const std::vector<Spacing>& paddings,
                  FunctionRef<Index(const Spacing&)> cost_of) const {
    Spacing best{.pitch = schedule_.length};
    Index least = cost_of(best);
    for (Spacing spacing : paddings) {
      const Index slots = spacing.slot(schedule_.length - 1) + 1;
      const Index last = std::min(slots + (schedule_.teams > 1 ? banks_ - 1 : 0), most_pitch_);
      for (spacing.pitch = slots; spacing.pitch <= last && least > 0; ++spacing.pitch) {
        if (const Index cost = cost_of(spacing); cost < least) {
          least = cost;
          best = spacing;
        }
      }
    }
    return best;
  }

  /// The extra turns when each team's first `members` touch the point that `point_of` gives them.
  template <class PointOf>
  Index conflicts(const Spacing& spacing, Index members, const PointOf& point_of) const {
    const Index threads = std::min<Index>(schedule_.group_threads(), kSampledThreads);
    Index extra = 0;
    for (Index first = 0; first < threads; first += banks_) {
      std::array<int, kBankRowBytes / 4> turns{};
      int most = 1;
      for (Index thread = first; thread < std::min(first + banks_, threads); ++thread) {
        const auto [team, member] = schedule_.team_and_member(thread);
        if (member < members)
          most = std::max(
              most,
              ++turns[(team * spacing.pitch + spacing.slot(point_of(member))) & (banks_ - 1)]);
      }
      extra += most - 1;
    }
    return extra;
  }

  const GroupSchedule& schedule_;
  Index banks_;
  Index most_pitch_;
};

}  // namespace

std::vector<Spacing> choose_spacings(const GroupSchedule& schedule, Index slot_bytes,
                                     Index shared_bytes) {
  const Spacer spacer(schedule, slot_bytes, shared_bytes);
  std::vector spacings = {spacer.in_order()};
  Index span = 1;
  for (std::size_t pass = 1; pass < schedule.radices.size(); ++pass) {
    spacings.push_back(spacer.exchange(span, schedule.radices[pass - 1], schedule.radices[pass]));
    span *= schedule.radices[pass - 1];
  }
  return spacings;
}

}  // namespace twiddle::fft
