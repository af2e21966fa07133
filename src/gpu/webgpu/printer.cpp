#include "gpu/printer.h"

#include <fmt/format.h>

namespace twiddle::gpu {
namespace {

std::string_view type_name(Type type) {
  switch (type) {
    case Type::none: return {};
    case Type::boolean: return "bool";
    case Type::i32: return "i32";
    case Type::f32: return "f32";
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
    case Op::negate: return "-{a}";
    case Op::min: return "min({a}, {b})";
    case Op::max: return "max({a}, {b})";
    case Op::fma: return "fma({a}, {b}, {c})";
    case Op::log2: return "log2({a})";
    case Op::less: return "{a} < {b}";
    case Op::equal: return "{a} == {b}";
    case Op::both: return "{a} & {b}";
    case Op::select: return "select({c}, {b}, {a})";
    case Op::is_finite: return "(bitcast<u32>({a}) & 0x7f800000u) != 0x7f800000u";
    case Op::to_nan: return "bitcast<f32>(bitcast<u32>({a}) | 0x7fc00000u)";
    case Op::load: return "{name}[{a}]";
    case Op::load_pair: return "vec2f({name}[{a}], {name}[{a} + 1])";
    case Op::first: return "{a}.x";
    case Op::second: return "{a}.y";
    case Op::read: return "{a}";
    case Op::variable: return "var {self}: {type} = {a};";
    case Op::assign: return "{a} = {b};";
    case Op::store: return "{name}[{a}] = {b};";
    case Op::store_pair: return "{name}[{a}] = {b}; {name}[{a} + 1] = {c};";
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
constexpr std::string_view kModule = R"(struct Launch {{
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

std::string print_wgsl(const Kernel& kernel) {
  std::string fields;
  std::string arrays;
  int binding = 0;
  for (const ArrayInfo& array : kernel.arrays) {
    const std::string_view element = type_name(array.element);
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
  for (const std::string& scalar : kernel.scalars) fields += fmt::format("  {}: i32,\n", scalar);
  return fmt::format(kModule, fmt::arg("fields", fields), fmt::arg("arrays", arrays),
                     fmt::arg("name", kernel.name), fmt::arg("threads", kernel.group_threads),
                     fmt::arg("body", print_body(kernel, kSyntax)));
}

}  // namespace twiddle::gpu
