#include "gpu/disk_cache.h"

#include <cstdint>

#include "core/atomic_file.h"
#include "core/check.h"
#include "core/environment.h"

namespace twiddle::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDigestLength = 16;

/// FNV-1a. An entry holds its whole key, so the digest need only name files and notice damage.
std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:0{}x}", hash, kDigestLength);
}

/// An entry is this header, the digest of the value, and the value.
std::string header(std::string_view key) {
  return fmt::format("twiddle kernel, format_version 1, key of {} bytes\n{}", key.size(), key);
}

std::optional<std::string> find(const fs::path& file, std::string_view key) try {
  const std::string entry = read_file(file);
  const std::string expected = header(key);
  if (!entry.starts_with(expected) || entry.size() < expected.size() + kDigestLength)
    return std::nullopt;
  std::string value = entry.substr(expected.size() + kDigestLength);
  if (entry.compare(expected.size(), kDigestLength, digest(value)) != 0) return std::nullopt;
  return value;
} catch (const Error&) {
  return std::nullopt;
}

bool store(const fs::path& file, std::string_view key, const std::string& value) try {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  AtomicFile entry(file);
  entry.write(header(key) + digest(value) + value);
  entry.commit();
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

std::optional<fs::path> cache_folder() {
  if (const auto folder = environment("TWIDDLE_CACHE_DIR")) return *folder;
  return user_folder("XDG_CACHE_HOME", ".cache");
}

std::string cached(const std::optional<fs::path>& folder, std::string_view key,
                   FunctionRef<std::string()> make) {
  if (!folder) return make();
  const fs::path file = *folder / (digest(key) + ".kernel");
  if (std::optional<std::string> value = find(file, key)) return *std::move(value);
  std::string value = make();
  store(file, key, value);
  return value;
}

}  // namespace twiddle::gpu
