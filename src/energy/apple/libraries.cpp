#include "energy/apple/libraries.h"

#include "core/forks.h"
#include "core/mutex.h"
#include "energy/figure.h"

#ifdef __APPLE__
#include <libproc.h>
#endif

namespace twiddle::energy::apple {
namespace {

#ifdef __APPLE__
static_assert(kUsageVersion == RUSAGE_INFO_V6 && sizeof(Usage) == sizeof(rusage_info_v6));
#define TWIDDLE_SAME_FIELD(ours, theirs) \
  static_assert(offsetof(Usage, ours) == offsetof(rusage_info_v6, theirs))
TWIDDLE_SAME_FIELD(user_time, ri_user_time);
TWIDDLE_SAME_FIELD(system_time, ri_system_time);
TWIDDLE_SAME_FIELD(start_time, ri_proc_start_abstime);
TWIDDLE_SAME_FIELD(child_user_time, ri_child_user_time);
TWIDDLE_SAME_FIELD(child_system_time, ri_child_system_time);
TWIDDLE_SAME_FIELD(energy_nj, ri_energy_nj);
#define TWIDDLE_SAME_FUNCTION(name, Result, parameters) \
  static_assert(std::is_same_v<decltype(::name), Result parameters>);
TWIDDLE_LIBPROC_FUNCTIONS(TWIDDLE_SAME_FUNCTION)
#endif

struct CoreFoundation {
  Library library;
  TWIDDLE_CORE_FOUNDATION_FUNCTIONS(TWIDDLE_LOADED_FUNCTION)
};

template <class Api>
const Api& loaded(const char* title, const char* file) {
  return once([=] {
    return or_refuse(Refusal::counter_unavailable, [=] {
      return Api{Library({.title = title,
                          .variable = "TWIDDLE_IOREPORT_LIBRARY",
                          .in_packages = {},
                          .elsewhere = {file},
                          .remedy = "it comes with macOS"})};
    });
  });
}

/// Like a GPU's driver, these cannot be used in a forked child.
template <class Api>
const Api& started(const char* title, const char* file) {
  const Api* api = nullptr;
  or_refuse(Refusal::counter_unavailable,
            [&] { start_driver([&] { api = &loaded<Api>(title, file); }); });
  return *api;
}

const CoreFoundation& foundation() {
  return loaded<CoreFoundation>(
      "CoreFoundation", "/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation");
}

bool is_a(Object object, TypeId (*type)()) {
  return object != nullptr && foundation().CFGetTypeID(object) == type();
}

}  // namespace

const Libproc& libproc() { return loaded<Libproc>("libproc", "/usr/lib/libSystem.B.dylib"); }

const IOKit& iokit() {
  return started<IOKit>("IOKit", "/System/Library/Frameworks/IOKit.framework/IOKit");
}

const IOReport& ioreport() { return started<IOReport>("IOReport", "/usr/lib/libIOReport.dylib"); }

void Release::operator()(Object object) const {
  if (!is_forked()) foundation().CFRelease(object);
}

Owned make_string(const char* text) {
  return Owned(foundation().CFStringCreateWithCString(nullptr, text, kUtf8));
}

std::string text_of(Object string) {
  std::array<char, 256> text{};
  const bool fits = is_a(string, foundation().CFStringGetTypeID) &&
                    foundation().CFStringGetCString(string, text.data(), text.size(), kUtf8) != 0;
  return fits ? text.data() : "";
}

std::optional<std::int64_t> number_of(Object number) {
  std::int64_t value = 0;
  const bool fits = is_a(number, foundation().CFNumberGetTypeID) &&
                    foundation().CFNumberGetValue(number, kInt64Number, &value) != 0;
  return fits ? std::optional(value) : std::nullopt;
}

std::vector<Object> items_of(Object array) {
  if (!is_a(array, foundation().CFArrayGetTypeID)) return {};
  std::vector<Object> items(foundation().CFArrayGetCount(array));
  for (long i = 0; Object& item : items) item = foundation().CFArrayGetValueAtIndex(array, i++);
  return items;
}

Object member_of(Object dictionary, const char* key) {
  if (!is_a(dictionary, foundation().CFDictionaryGetTypeID)) return nullptr;
  return foundation().CFDictionaryGetValue(dictionary, make_string(key).get());
}

}  // namespace twiddle::energy::apple
