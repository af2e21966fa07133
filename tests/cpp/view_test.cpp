#include "core/batch.h"
#include "core/layout.h"
#include "support.h"

namespace twiddle {
namespace {

using test::refuses;

constexpr Index kHuge = Index{1} << 40;

TEST(Shape, RefusesWhatCannotBeCounted) {
  EXPECT_EQ((Shape{2, 3, 4}).elements(), 24);
  EXPECT_EQ(Shape().elements(), 1);
  EXPECT_TRUE(refuses([] { Shape{kHuge, kHuge}.elements(); }, "overflows"));
  EXPECT_TRUE(refuses([] { Shape{2, -1}.elements(); }, "(2, -1)"));
  EXPECT_TRUE(refuses([] { return Shape(std::vector<Index>(17, 1)); }, "at most 16"));
  EXPECT_TRUE(refuses([] { return Layout({kHuge}, {kHuge}); }, "overflows"));
  EXPECT_TRUE(refuses([] { return Layout({2, 2}, {1}); }, "strides has 1 axes"));
}

TEST(View, FollowsItsStrides) {
  std::vector<int> memory = {0, 1, 2, 3, 4, 5};
  const View<int> flipped(&memory[2], {3, 2}, {-1, 3});
  EXPECT_EQ(flipped(2, 1), 3);
  Batch batch;
  for (const int axis : {0, 1}) batch.add_axis(flipped, flipped, axis);
  EXPECT_EQ(batch.offsets(5).in, 1);
  EXPECT_EQ(offset_range(flipped).begin, -2);
  EXPECT_EQ(offset_range(flipped).end, 4);
  EXPECT_FALSE(flipped.is_dense());
  EXPECT_TRUE(Layout({2, 1, 3}, {3, 99, 1}).is_dense());
  EXPECT_TRUE(may_overlap(flipped, View<int>(&memory[5], {1})));
  EXPECT_FALSE(may_overlap(View<int>(memory.data(), {3}), View<int>(&memory[3], {3})));
}

TEST(Array, IsAlignedAndSharedByItsCopies) {
  View<float> view;
  Array<float> copy;
  {
    const Array<float> array({3, 5});
    array(2, 4) = 7;
    view = array;
    copy = array;
  }
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(copy.data()) % 64, 0);
  EXPECT_EQ(view(2, 4), 7);
  EXPECT_TRUE(refuses([] { return Array<float>({kHuge, 1 << 22}); }, "overflows"));
}

}  // namespace
}  // namespace twiddle
