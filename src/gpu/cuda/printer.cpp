#include "gpu/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/integer.h"

namespace twiddle::gpu {
namespace {

std::string_view type_name(Type type, bool is_double) {
  switch (type) {
    case Type::none: return "void";
    case Type::boolean: return "bool";
    case Type::u16: return "unsigned short";
    case Type::i32: return "int";
    case Type::i64: return "long long";
    case Type::real: return is_double ? "double" : "float";
    case Type::pair: return is_double ? "double2" : "float2";
  }
  return {};
}

std::string_view pattern(Op op) {
  switch (op) {
    case Op::constant: return {};
    case Op::scalar: return "{name}";
    case Op::thread_index: return "(int)threadIdx.x";
    case Op::group_index: return "(int)blockIdx.x";
    case Op::add: return "{a} + {b}";
    case Op::subtract: return "{a} - {b}";
    case Op::multiply: return "{a} * {b}";
    case Op::divide: return "(unsigned){a} / (unsigned){b}";
    case Op::remainder: return "(unsigned){a} % (unsigned){b}";
    case Op::quotient: return "{a} / {b}";
    case Op::negate: return "-{a}";
    case Op::min: return "min({a}, {b})";
    case Op::max: return "max({a}, {b})";
    case Op::bit_and: return "{a} & {b}";
    case Op::bit_xor: return "{a} ^ {b}";
    case Op::fma: return "fma({a}, {b}, {c})";
    case Op::sqrt: return "sqrt({a})";
    case Op::exp: return "expf({a})";
    case Op::log2: return "__log2f({a})";
    case Op::less: return "{a} < {b}";
    case Op::equal: return "{a} == {b}";
    case Op::both: return "{a} && {b}";
    case Op::either: return "{a} || {b}";
    case Op::select: return "{a} ? {b} : {c}";
    case Op::is_finite: return "isfinite({a})";
    case Op::to_real: return "({type}){a}";
    case Op::to_nan: return "__int_as_float(__float_as_int({a}) | 0x7fc00000)";
    case Op::bits_of: return "__float_as_int({a})";
    case Op::widen_f16: return "widen_f16({a})";
    case Op::widen_bf16: return "widen_bf16({a})";
    case Op::narrow_f16: return "narrow_f16({a})";
    case Op::narrow_bf16: return "narrow_bf16({a})";
    case Op::load:
    case Op::load_short: return "{name}[{a}]";
    case Op::load_pair: return "*(const Pair*)&{name}[{a}]";
    case Op::first: return "{a}.x";
    case Op::second: return "{a}.y";
    case Op::read: return "{a}";
    case Op::variable: return "{type} {self} = {a};";
    case Op::assign: return "{a} = {b};";
    case Op::store:
    case Op::store_short: return "{name}[{a}] = {b};";
    case Op::store_pair: return "*(Pair*)&{name}[{a}] = Pair{{{b}, {c}}};";
    case Op::prefetch: return "prefetch(&{name}[{a}]);";
    case Op::barrier: return "__syncthreads();";
    case Op::begin_if: return "if ({a}) {{";
    case Op::begin_else: return "}} else {{";
    case Op::begin_for: return "for (int {self} = {a}; {self} < {b}; {self} += {c}) {{";
    case Op::end: return "}}";
  }
  return {};
}

constexpr Syntax kSyntax{.type_name = type_name,
                         .pattern = pattern,
                         .definition = "const {type} {self} = {a};",
                         .bound_index = "{a}",
                         .integer_suffix = ""};

constexpr std::string_view kPrefetch = R"(#ifdef __CUDA_ARCH__
__device__ inline void prefetch(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}
#endif

)";

}  // namespace

std::string_view cuda_half_functions() {
  return
#include "gpu/cuda/half.cu.inc"
      ;
}

int resident_groups(const Kernel& kernel) {
  constexpr Index kRegisters = 65536;
  return static_cast<int>(std::clamp<Index>(
      kRegisters / kernel.most_registers / round_up(kernel.group_threads, 32), 1, 16));
}

std::string print_cuda(const Kernel& kernel) {
  if (!kernel.handwritten.empty()) return kernel.handwritten;
  std::vector<std::string> parameters;
  std::string shared;
  Index offset = 0;
  for (const ArrayInfo& array : kernel.arrays) {
    const std::string_view element = type_name(array.element, kernel.is_double);
    if (array.space != Space::shared) {
      parameters.push_back(fmt::format("{}{}* {}{}", array.space == Space::output ? "" : "const ",
                                       element, array.space == Space::table ? "__restrict__ " : "",
                                       array.name));
    } else if (array.is_used) {
      if (offset == 0) shared = "  extern __shared__ __align__(16) char shared_memory[];\n";
      shared += fmt::format("  {0}* const {1} = ({0}*)(shared_memory + {2});\n", element,
                            array.name, offset);
      offset += kernel.bytes_of(array);
    }
  }
  for (const auto& [name, type] : kernel.scalars)
    parameters.push_back(fmt::format("{} {}", type_name(type, kernel.is_double), name));
  const bool prefetches =
      std::ranges::count(kernel.instructions, Op::prefetch, &Instruction::op) > 0;
  return fmt::format(
      "{}{}using Pair = {};\n\n#ifndef RESIDENT_GROUPS\n#define RESIDENT_GROUPS {}\n#endif\n\n"
      "extern \"C\" __global__ void __launch_bounds__({}, RESIDENT_GROUPS) {}(\n    {}) "
      "{{\n{}{}}}\n",
      has_shorts(kernel) ? cuda_half_functions() : "", prefetches ? kPrefetch : "",
      type_name(Type::pair, kernel.is_double), resident_groups(kernel), kernel.group_threads,
      kernel.name, fmt::join(parameters, ",\n    "), shared, print_body(kernel, kSyntax));
}

}  // namespace twiddle::gpu
