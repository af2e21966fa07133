#include "core/quotas.h"

#include "core/check.h"
#include "core/os.h"

namespace twiddle {

void require_memory(Index bytes, std::string_view purpose) {
  // Touching this much takes a hundred times as long as the check.
  constexpr Index kLeastCheckedBytes = Index{16} << 20;
  if (bytes < kLeastCheckedBytes) return;
  const Index room = os::memory_room(bytes);
  if (bytes <= room) return;
  fail(ErrorKind::out_of_memory,
       "cannot allocate {} bytes for {}; this process has room for {} more", bytes, purpose, room);
}

}  // namespace twiddle
