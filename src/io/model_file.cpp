// A learned model as a safetensors file. docs/learned.md describes it.
#include "io/model_file.h"

#include <cstring>

#include <fmt/ranges.h>

#include "core/check.h"
#include "core/text.h"
#include "io/safetensors.h"
#include "learned/model.h"
#include "twiddle/io.h"

namespace twiddle::io {
namespace {

using learned::Model;
using Metadata = std::map<std::string, std::string>;
using Tensor = SafetensorsHeader::Tensor;

constexpr std::string_view kFormat = "twiddle.learned";
constexpr Index kFormatVersion = 1;

/// Complex numbers are pairs of floats, which every version of the format has.
template <class T>
Tensor tensor_of(const Shape& shape, Index start) {
  Tensor tensor{std::is_same_v<T, learned::Gate> ? "I8" : "F32",
                {shape.begin(), shape.end()},
                {start, start + shape.elements() * Index{sizeof(T)}}};
  if (std::is_same_v<T, std::complex<float>>) tensor.shape.push_back(2);
  return tensor;
}

const std::string& text_in(const Metadata& metadata, const char* key) {
  const auto found = metadata.find(key);
  require(found != metadata.end(), "it is no whole model: its metadata has no {}", key);
  return found->second;
}

Index integer_in(const Metadata& metadata, const char* key) {
  const std::string& text = text_in(metadata, key);
  const std::optional<Index> value = parse_integer<Index>(text);
  if (!value) reject("{} is {}; expected a 64-bit integer", key, quote(text));
  return *value;
}

learned::ModelOptions options_in(const Metadata& metadata) {
  const std::string& format = text_in(metadata, "format");
  require(format == kFormat, "its format is {}; expected {}", quote(format), kFormat);
  require_format_version(integer_in(metadata, "format_version"), kFormatVersion);
  return {.n_fft = integer_in(metadata, "n_fft"),
          .n_mels = integer_in(metadata, "n_mels"),
          .sample_rate = integer_in(metadata, "sample_rate"),
          .correction = learned::parse_correction(text_in(metadata, "correction")),
          .radius = integer_in(metadata, "radius")};
}

void require_tensors_of(const Model& model, std::map<std::string, Tensor> tensors) {
  for_each_array(
      model, [&]<class T>(const char* name, const Shape& shape, const std::vector<T>& /*values*/) {
        const auto found = tensors.extract(name);
        if (!found && shape.elements() == 0) return;
        require(!found.empty(), "it has no tensor {}", name);
        const Tensor& given = found.mapped();
        Tensor wanted = tensor_of<T>(shape, 0);
        if (given.dtype == "C64" && std::is_same_v<T, std::complex<float>>) {
          wanted.dtype = given.dtype;
          wanted.shape.pop_back();
        }
        require(given.dtype == wanted.dtype && given.shape == wanted.shape,
                "{} is {} {}; expected {} {} from its metadata", name, quote(given.dtype),
                given.shape, quote(wanted.dtype), wanted.shape);
        require(given.bytes.size() == wanted.bytes.size(), "{} has {} bytes; expected {}", name,
                given.bytes.size(), wanted.bytes.size());
      });
  if (!tensors.empty())
    reject("it has a tensor {}, which is no part of a model", quote(tensors.begin()->first));
}

Model read_model(const std::filesystem::path& path) {
  const SafetensorsReader file(path);
  // An empty correction until the file proves to hold one: a wide band is large.
  const learned::ModelOptions options = options_in(file.header().metadata);
  learned::validate(options);
  Model model({.n_fft = options.n_fft});
  model.options = options;
  require_tensors_of(model, file.header().tensors);
  const std::string data = file.read_data();
  for_each_array(model, [&](const char* name, const Shape& shape, auto& values) {
    values.resize(shape.elements());
    if (values.empty()) return;
    const Range bytes = file.header().tensors.at(name).bytes;
    std::memcpy(values.data(), &data[bytes.begin], bytes.size());
  });
  model.validate();
  return model;
}

}  // namespace

void write_model(AtomicFile& file, const Model& model) {
  model.validate();
  const learned::ModelOptions& options = model.options;
  SafetensorsHeader header;
  header.metadata = {{"format", std::string(kFormat)},
                     {"format_version", fmt::to_string(kFormatVersion)},
                     {"n_fft", fmt::to_string(options.n_fft)},
                     {"n_mels", fmt::to_string(options.n_mels)},
                     {"sample_rate", fmt::to_string(options.sample_rate)},
                     {"correction", std::string(name_of(options.correction))},
                     {"radius", fmt::to_string(options.radius)}};
  std::string data;
  for_each_array(
      model, [&]<class T>(const char* name, const Shape& shape, const std::vector<T>& values) {
        if (values.empty()) return;
        header.tensors[name] = tensor_of<T>(shape, std::ssize(data));
        data.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
      });
  write_safetensors(file, header, data);
}

void save_model(const std::filesystem::path& path, const Model& model) {
  AtomicFile file(path);
  write_model(file, model);
  file.commit();
}

Model load_model(const std::filesystem::path& path) try {
  return read_model(path);
} catch (const Error& error) {
  if (error.kind() != ErrorKind::invalid_argument) throw;
  reject("cannot load the model {}: {}", quote(path.native()), error.what());
}

}  // namespace twiddle::io
