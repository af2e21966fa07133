#include "io/safetensors.h"

#include <bit>
#include <cstring>

#include <nlohmann/json.hpp>

#include "core/check.h"
#include "core/integer.h"

namespace twiddle::io {
namespace {

static_assert(std::endian::native == std::endian::little);

using nlohmann::json;

constexpr const char* kMetadata = "__metadata__";
constexpr std::uint64_t kMostHeaderBytes = 1 << 20;

std::vector<Index> counts_in(const json& entry, const char* key, const std::string& name) {
  const auto is_count = [](const json& item) {
    return item.is_number_unsigned() && item.get<Index>() >= 0;
  };
  const auto list = entry.find(key);
  require(list != entry.end() && list->is_array() && std::ranges::all_of(*list, is_count),
          "{} has no valid {}; expected a list of counts", quote(name), key);
  return *list;
}

SafetensorsHeader parse_header(const std::string& text) {
  const json root = json::parse(text, nullptr, /*allow_exceptions=*/false);
  require(root.is_object(), "it is no safetensors file: its header is no JSON object");
  SafetensorsHeader header;
  for (const auto& [name, entry] : root.items()) {
    if (name == kMetadata) {
      for (const auto& [key, value] : entry.items()) {
        require(value.is_string(), "its metadata {} is no string", quote(key));
        header.metadata[key] = value;
      }
      continue;
    }
    const std::vector<Index> offsets = counts_in(entry, "data_offsets", name);
    require(offsets.size() == 2 && offsets[0] <= offsets[1],
            "{} has no valid data_offsets; expected a start and an end", quote(name));
    require(entry.contains("dtype") && entry["dtype"].is_string(), "{} has no dtype", quote(name));
    header.tensors[name] = {
        entry["dtype"], counts_in(entry, "shape", name), {offsets[0], offsets[1]}};
  }
  return header;
}

}  // namespace

void write_safetensors(AtomicFile& file, const SafetensorsHeader& header, std::string_view data) {
  json root = {{kMetadata, header.metadata}};
  for (const auto& [name, tensor] : header.tensors) {
    root[name] = {{"dtype", tensor.dtype},
                  {"shape", tensor.shape},
                  {"data_offsets", {tensor.bytes.begin, tensor.bytes.end}}};
  }
  std::string text = root.dump();
  const Index size = round_up(std::ssize(text), 8);
  text.resize(size, ' ');
  file.write({reinterpret_cast<const char*>(&size), sizeof size});
  file.write(text);
  file.write(data);
}

SafetensorsReader::SafetensorsReader(const std::filesystem::path& path)
    : path_(path), file_(open_input(path)) {
  std::uint64_t size = 0;
  const std::string start = read_up_to(file_, sizeof size, path);
  require(start.size() == sizeof size, "it is cut short, at {} bytes", start.size());
  std::memcpy(&size, start.data(), sizeof size);
  require(size <= kMostHeaderBytes,
          "it is no safetensors file of ours: it claims a header of {} bytes; expected up to {}",
          size, kMostHeaderBytes);
  const std::string text = read_up_to(file_, size, path);
  require(text.size() == size, "it is cut short: its header has {} of {} bytes", text.size(), size);
  header_ = parse_header(text);

  std::multimap<std::pair<Index, Index>, std::string> in_order;
  for (const auto& [name, tensor] : header_.tensors)
    in_order.emplace(std::pair(tensor.bytes.begin, tensor.bytes.end), name);
  for (const auto& [bytes, name] : in_order) {
    require(bytes.first == data_bytes_, "{} starts at byte {}; expected {}", quote(name),
            bytes.first, data_bytes_);
    data_bytes_ = bytes.second;
  }
}

std::string SafetensorsReader::read_data() const {
  std::string data = read_up_to(file_, data_bytes_, path_);
  require(std::ssize(data) == data_bytes_, "it is cut short: its tensors have {} of {} bytes",
          data.size(), data_bytes_);
  require(read_up_to(file_, 1, path_).empty(), "it has more bytes after its last tensor");
  return data;
}

}  // namespace twiddle::io
