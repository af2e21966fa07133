#include "fft/cpu/schedule.h"

#include <algorithm>
#include <numeric>

#include <gtest/gtest.h>

namespace twiddle::fft {
namespace {

TEST(Schedule, Prints) {
  EXPECT_EQ(to_string(make_schedule(1)), "1 = 1");
  EXPECT_EQ(to_string(make_schedule(200)), "200 = 8 x (5 x 5)");
  EXPECT_EQ(to_string(make_schedule(1024)), "1024 = (8 x 8 x 4 x 4)");
  EXPECT_EQ(to_string(make_schedule(27 * 19)), "513 = (9 x 3) x 19");
}

TEST(Schedule, GivesEveryPointAndBinItsOwnSlot) {
  for (Index length = 1; length <= 1024; ++length) {
    std::vector<Index> all(length);
    std::iota(all.begin(), all.end(), 0);
    const Schedule schedule = make_schedule(length);
    for (std::vector<Index> slots : {input_slots(schedule), output_slots(schedule)}) {
      std::ranges::sort(slots);
      EXPECT_EQ(slots, all) << length;
    }
  }
}

}  // namespace
}  // namespace twiddle::fft
