// From a `Kernel` to source text. Only the two printers know a language's syntax.
#pragma once

#include <string>
#include <string_view>

#include "gpu/kernel.h"

namespace twiddle::gpu {

/// Both give a handwritten kernel's source as it is.
///
/// CUDA C with no includes. The parameters are the bound arrays and then the scalars, and shared
/// memory is dynamic. The macro RESIDENT_GROUPS overrides `resident_groups`.
std::string print_cuda(const Kernel& kernel);

/// How many groups are to share a multiprocessor's registers.
int resident_groups(const Kernel& kernel);

/// WGSL with entry point `main`. Binding 0 is a uniform of 32-bit words: the group count, then
/// the index at which each bound array starts, then the scalars. The arrays follow from binding 1.
std::string print_wgsl(const Kernel& kernel);

/// Each language's functions for 16-bit numbers, which handwritten kernels share.
std::string_view cuda_half_functions();
std::string_view wgsl_half_functions();

/// What a printer tells `print_body`. Patterns may use {a}, {b} and {c} for the operands, {self}
/// and {type} for the result, and {name} for the array or scalar.
struct Syntax {
  std::string_view (*type_name)(Type, bool is_double);
  std::string_view (*pattern)(Op);
  /// A named value, with its pattern's text as {a}.
  std::string_view definition;
  /// The index {a} into the bound array {name}.
  std::string_view bound_index;
  std::string_view integer_suffix;
};

bool has_shorts(const Kernel& kernel);

/// One indented line for each instruction.
std::string print_body(const Kernel& kernel, const Syntax& syntax);

}  // namespace twiddle::gpu
