// The checks that the kernels' front doors share.
#pragma once

#include <initializer_list>

#include "placement/placement.h"
#include "twiddle/moe.h"

namespace twiddle::moe {

/// Refuses a view that lacks one axis for each of `axes`, such as "T, K".
void require_axes(std::string_view name, const UntypedView& view, std::string_view axes);

/// The same for one whose whole shape is known.
void require_shape(std::string_view name, const UntypedView& view, const Shape& shape,
                   std::string_view axes);

struct Named {
  std::string_view name;
  const UntypedView* view;  ///< Null if the argument is absent.
};

/// Refuses an output of the wrong shape, or one that overlaps itself or any of `others`.
void require_output(std::string_view name, const UntypedView& out, const Shape& shape,
                    std::initializer_list<Named> others);

/// Refuses an array that is neither on the host nor on `device`.
void require_on(Device device, std::initializer_list<Named> arrays);

/// Where a function runs: on the first of `preference` that works, or else where `arrays` are.
/// `check(gpu)` throws to pass a GPU over.
Device device_for(
    const MaybeDevice& preference, std::initializer_list<Named> arrays,
    FunctionRef<void(Device)> check = [](Device /*gpu*/) {});

}  // namespace twiddle::moe
