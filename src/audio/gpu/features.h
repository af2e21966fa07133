// A batch of [rows, columns] matrices that a kernel writes, each shared among `clip_groups` groups.
#pragma once

#include "gpu/box.h"
#include "gpu/builder.h"

namespace twiddle::audio {

struct Features {
  /// For a box whose operand `operand` is `view`.
  static void describe(gpu::Arguments& arguments, const gpu::Box& clips, int operand,
                       const Layout& view, Index clip_groups) {
    const int last = view.rank() - 1;
    arguments.add({clips.memory(operand)}, {clip_groups, view.shape()[last - 1], view.shape()[last],
                                            clips.innermost().strides[operand],
                                            view.strides()[last - 1], view.strides()[last]});
  }

  gpu::Int at(gpu::Int row, gpu::Int column) const {
    return clip * clip_stride + row * row_stride + column * column_stride;
  }

  // Initialised in this order, which is that of a launch's scalars.
  gpu::Floats memory = gpu::output("features");
  gpu::Int clip_groups = gpu::scalar("clip_groups");
  gpu::Int rows = gpu::scalar("rows");
  gpu::Int columns = gpu::scalar("columns");
  gpu::Int clip_stride = gpu::scalar("features_clip_stride");
  gpu::Int row_stride = gpu::scalar("row_stride");
  gpu::Int column_stride = gpu::scalar("column_stride");
  gpu::Int clip = gpu::group_index() / clip_groups;
  gpu::Int group_in_clip = gpu::group_index() % clip_groups;
};

}  // namespace twiddle::audio
