// Between C's arguments and ours, and between our exceptions and C's statuses.
#pragma once

#include <initializer_list>

#include "core/check.h"
#include "core/function_ref.h"
#include "twiddle.h"
#include "twiddle/run.h"

namespace twiddle::c {

/// No exception passes.
twiddle_status guard(FunctionRef<void()> call) noexcept;

template <class T>
T& non_null(std::string_view name, T* pointer) {
  require(pointer != nullptr, "{} is NULL", name);
  return *pointer;
}

/// Makes `*plan` from what `make` returns.
template <class Plan, class Make>
twiddle_status create(Plan** plan, const Make& make) {
  return guard([&] {
    non_null("the place for the plan", plan) = nullptr;
    *plan = new Plan(make());
  });
}

void require_dtype(std::string_view name, twiddle_dtype given,
                   std::initializer_list<twiddle_dtype> allowed);
Shape shape_of(std::string_view name, std::int32_t rank, const std::int64_t* extents);
UntypedView view_of(std::string_view name, const twiddle_array* array,
                    std::initializer_list<twiddle_dtype> allowed);

inline DevicePreference preference_of(const char* device) {
  return device != nullptr ? device : "cpu";
}

inline RunOptions options_of(const twiddle_run_options* options) {
  if (options == nullptr) return {};
  return {.threads = options->threads, .stream = {options->stream}};
}

}  // namespace twiddle::c
