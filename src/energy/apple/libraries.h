// Loads Apple's libraries, and reads CoreFoundation's objects. Loading throws `Refused`.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/library.h"
#include "energy/apple/api.h"

namespace twiddle::energy::apple {

struct Libproc {
  Library library;
  TWIDDLE_LIBPROC_FUNCTIONS(TWIDDLE_LOADED_FUNCTION)
};
struct IOKit {
  Library library;
  TWIDDLE_IOKIT_FUNCTIONS(TWIDDLE_LOADED_FUNCTION)
};
struct IOReport {
  Library library;
  TWIDDLE_IOREPORT_FUNCTIONS(TWIDDLE_LOADED_FUNCTION)
};

const Libproc& libproc();
const IOKit& iokit();
const IOReport& ioreport();

struct Release {
  void operator()(Object object) const;
};
/// For what a function with Create or Copy in its name returns.
using Owned = std::unique_ptr<const void, Release>;

Owned make_string(const char* text);

/// Each gives nothing if the object is null, or of another type.
std::string text_of(Object string);
std::optional<std::int64_t> number_of(Object number);
std::vector<Object> items_of(Object array);
Object member_of(Object dictionary, const char* key);

}  // namespace twiddle::energy::apple
