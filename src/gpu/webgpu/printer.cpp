#include "gpu/printer.h"

#include <fmt/format.h>

namespace twiddle::gpu {
namespace {

std::string_view type_name(Type type, bool /*is_double*/ = false) {
  switch (type) {
    case Type::none:
    case Type::i64: return {};
    case Type::boolean: return "bool";
    case Type::u16: return "u32";
    case Type::i32: return "i32";
    case Type::real: return "f32";
    case Type::pair: return "vec2f";
  }
  return {};
}

std::string_view pattern(Op op) {
  switch (op) {
    case Op::constant: return {};
    case Op::scalar: return "launch.{name}";
    case Op::thread_index: return "i32(thread_index)";
    case Op::group_index: return "group_index";
    case Op::add: return "{a} + {b}";
    case Op::subtract: return "{a} - {b}";
    case Op::multiply: return "{a} * {b}";
    case Op::divide: return "i32(u32({a}) / u32({b}))";
    case Op::remainder: return "i32(u32({a}) % u32({b}))";
    case Op::quotient: return "{a} / {b}";
    case Op::negate: return "-{a}";
    case Op::min: return "min({a}, {b})";
    case Op::max: return "max({a}, {b})";
    case Op::fma: return "fma({a}, {b}, {c})";
    case Op::sqrt: return "sqrt({a})";
    case Op::exp: return "exp({a})";
    case Op::log2: return "log2({a})";
    case Op::less: return "{a} < {b}";
    case Op::equal: return "{a} == {b}";
    case Op::both:
    case Op::bit_and: return "{a} & {b}";
    case Op::either: return "{a} | {b}";
    case Op::bit_xor: return "{a} ^ {b}";
    case Op::select: return "select({c}, {b}, {a})";
    case Op::is_finite: return "(bitcast<u32>({a}) & 0x7f800000u) != 0x7f800000u";
    case Op::to_nan: return "bitcast<f32>(bitcast<u32>({a}) | 0x7fc00000u)";
    case Op::to_real: return "f32({a})";
    case Op::bits_of: return "bitcast<i32>({a})";
    case Op::widen_f16: return "widen_f16({a})";
    case Op::widen_bf16: return "widen_bf16({a})";
    case Op::narrow_f16: return "narrow_f16({a})";
    case Op::narrow_bf16: return "narrow_bf16({a})";
    case Op::load_short: return "short_in({name}[({a}) >> 1], {a})";
    case Op::load: return "{name}[{a}]";
    case Op::load_pair: return "vec2f({name}[{a}], {name}[{a} + 1])";
    case Op::first: return "{a}.x";
    case Op::second: return "{a}.y";
    case Op::read: return "{a}";
    case Op::variable: return "var {self}: {type} = {a};";
    case Op::assign: return "{a} = {b};";
    case Op::store: return "{name}[{a}] = {b};";
    case Op::store_pair: return "{name}[{a}] = {b}; {name}[{a} + 1] = {c};";
    case Op::store_short:
      return "atomicAnd(&{name}[({a}) >> 1], ~in_word(0xffff, {a})); "
             "atomicOr(&{name}[({a}) >> 1], in_word({b}, {a}));";
    case Op::prefetch: return {};
    case Op::barrier: return "workgroupBarrier();";
    case Op::begin_if: return "if {a} {{";
    case Op::begin_else: return "}} else {{";
    case Op::begin_for: return "for (var {self} = {a}; {self} < {b}; {self} += {c}) {{";
    case Op::end: return "}}";
  }
  return {};
}

constexpr Syntax kSyntax{.type_name = type_name,
                         .pattern = pattern,
                         .definition = "let {self} = {a};",
                         .bound_index = "launch.{name}_start + {a}",
                         .integer_suffix = "i"};

/// A dimension holds only 65,535 groups, so they come as a rectangle whose last row is ragged.
constexpr std::string_view kModule = R"({functions}struct Launch {{
  groups: i32,
{fields}}}
@group(0) @binding(0) var<uniform> launch: Launch;
{arrays}
// {name}
@compute @workgroup_size({threads})
fn main(@builtin(local_invocation_index) thread_index: u32,
        @builtin(workgroup_id) group_id: vec3u,
        @builtin(num_workgroups) grid: vec3u) {{
  let group_index = i32(group_id.y * grid.x + group_id.x);
  if group_index >= launch.groups {{ return; }}
{body}}}
)";

}  // namespace

std::string_view wgsl_half_functions() {
  return
#include "gpu/webgpu/half.wgsl.inc"
      ;
}

std::string print_wgsl(const Kernel& kernel) {
  if (!kernel.handwritten.empty()) return kernel.handwritten;
  std::string fields;
  std::string arrays;
  int binding = 0;
  for (const ArrayInfo& array : kernel.arrays) {
    const std::string_view element = array.element == Type::u16 && array.space == Space::output
                                         ? "atomic<u32>"
                                         : type_name(array.element);
    if (array.space != Space::shared) {
      // One buffer cannot be bound as both read-only and writable, so inputs are writable too.
      fields += fmt::format("  {}_start: i32,\n", array.name);
      arrays +=
          fmt::format("@group(0) @binding({}) var<storage, {}> {}: array<{}>;\n", ++binding,
                      array.space == Space::table ? "read" : "read_write", array.name, element);
    } else if (array.is_used) {
      arrays += fmt::format("var<workgroup> {}: array<{}, {}>;\n", array.name, element,
                            array.shared_elements);
    }
  }
  for (const auto& [name, type] : kernel.scalars)
    fields += fmt::format("  {}: {},\n", name, type_name(type));
  return fmt::format(
      kModule, fmt::arg("functions", has_shorts(kernel) ? wgsl_half_functions() : ""),
      fmt::arg("fields", fields), fmt::arg("arrays", arrays), fmt::arg("name", kernel.name),
      fmt::arg("threads", kernel.group_threads), fmt::arg("body", print_body(kernel, kSyntax)));
}

}  // namespace twiddle::gpu
