#include "c/boundary.h"

#include <algorithm>
#include <cstdio>

#include "twiddle/system.h"

namespace twiddle::c {
namespace {

struct Type {
  std::string_view name;
  Index bytes;
  Index alignment;
};

/// From TWIDDLE_FLOAT32 on.
constexpr std::array<Type, 8> kTypes = {{{"float32", 4, 4},
                                         {"float64", 8, 8},
                                         {"complex64", 8, 4},
                                         {"complex128", 16, 8},
                                         {"float16", 2, 2},
                                         {"bfloat16", 2, 2},
                                         {"int32", 4, 4},
                                         {"int64", 8, 8}}};

/// Of a fixed size, so that running out of memory can be told too.
thread_local std::array<char, 1024> last_error{};

twiddle_status failed(twiddle_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

twiddle_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_argument: return TWIDDLE_INVALID_ARGUMENT;
    case ErrorKind::unsupported_type: return TWIDDLE_UNSUPPORTED_TYPE;
    case ErrorKind::out_of_memory: return TWIDDLE_OUT_OF_MEMORY;
    case ErrorKind::io: return TWIDDLE_IO_ERROR;
    case ErrorKind::unavailable: return TWIDDLE_UNAVAILABLE;
    case ErrorKind::device_failure: return TWIDDLE_DEVICE_FAILURE;
  }
  return TWIDDLE_INTERNAL_ERROR;
}

std::string name_of(twiddle_dtype dtype) {
  if (dtype < 1 || dtype > std::ssize(kTypes)) return std::to_string(dtype);
  return std::string(kTypes.at(dtype - 1).name);
}

}  // namespace

twiddle_status guard(FunctionRef<void()> call) noexcept try {
  call();
  return TWIDDLE_OK;
} catch (const Error& error) {
  return failed(status_of(error.kind()), error.what());
} catch (const std::bad_alloc&) {
  return failed(TWIDDLE_OUT_OF_MEMORY, "out of memory");
} catch (const std::exception& error) {
  return failed(TWIDDLE_INTERNAL_ERROR, error.what());
}

void require_dtype(std::string_view name, twiddle_dtype given,
                   std::initializer_list<twiddle_dtype> allowed) {
  if (std::ranges::count(allowed, given) > 0) return;
  std::string names;
  for (const twiddle_dtype dtype : allowed)
    names += fmt::format("{}{}", names.empty() ? "" : " or ", name_of(dtype));
  fail(ErrorKind::unsupported_type, "{} has dtype {}; expected {}", name, name_of(given), names);
}

Shape shape_of(std::string_view name, std::int32_t rank, const std::int64_t* extents) {
  require(rank >= 0 && rank <= Shape::kMaxRank, "{} has rank {}; expected 0 to {}", name, rank,
          Shape::kMaxRank);
  require(rank == 0 || extents != nullptr, "the shape of {} is NULL", name);
  return Shape(std::span(extents, extents + rank));
}

UntypedView view_of(std::string_view name, const twiddle_array* array,
                    std::initializer_list<twiddle_dtype> allowed) {
  const auto& [data, dtype, rank, extents, strides, device] = non_null(name, array);
  require_dtype(name, dtype, allowed);
  const Type& type = kTypes.at(dtype - 1);
  const Shape shape = shape_of(name, rank, extents);
  const Layout layout =
      strides != nullptr ? Layout(shape, shape_of(name, rank, strides)) : Layout(shape);
  require(data != nullptr || layout.size() == 0, "the data of {} is NULL", name);
  require(reinterpret_cast<std::uintptr_t>(data) % type.alignment == 0,
          "the data of {} is not aligned to {} bytes", name, type.alignment);
  return {static_cast<std::byte*>(data), layout, type.bytes,
          device != nullptr ? Device::parse(device) : Device::cpu()};
}

}  // namespace twiddle::c

const char* twiddle_last_error() { return twiddle::c::last_error.data(); }

const char* twiddle_version() {
  static const std::string version = twiddle::version();
  return version.c_str();
}
