// NVRTC's part. The "machine code" is a shared library for the host, after its size.
#include "compiler.h"

#include <cstring>
#include <iterator>
#include <regex>

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "../cpp/folder.h"

namespace fake_cuda {
namespace {

constexpr std::string_view kHooks =
#include "hooks.h.inc"
    ;
constexpr std::string_view kPrelude =
#include "prelude.txt.inc"
    ;
constexpr Status kCompilationFailed = 6;
#ifdef __x86_64__
const char* const kFusesInHardware = __builtin_cpu_supports("fma") ? "-mfma" : "";
#else
const char* const kFusesInHardware = "";
#endif

struct Program {
  std::string source;
  std::string log;
  std::string image;
};

Program& program_of(Handle handle) { return *static_cast<Program*>(handle); }

std::string contents_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Defines `hooks` for the kernel in `source`, from its signature.
std::string epilogue(const std::string& source) {
  std::smatch signature;
  const std::size_t start = source.find("__launch_bounds__");
  const std::string head = source.substr(start, source.find('{', start) - start);
  std::regex_search(head, signature,
                    std::regex(R"(__launch_bounds__\((\w+), \w+\)\s+(\w+)\(([^)]*)\))"));
  std::string kinds;
  std::vector<std::string> arguments;
  std::istringstream parameters(signature[3]);
  for (std::string parameter; std::getline(parameters, parameter, ',');) {
    arguments.push_back(fmt::format("Argument{{stored[{}]}}", kinds.size()));
    const auto has = [&](const char* word) { return parameter.find(word) != std::string::npos; };
    kinds += has("__restrict__")                   ? 't'
             : has("*")                            ? 'p'
             : has("long long ") || has("double ") ? '8'
                                                   : '4';
  }
  return fmt::format(R"(
HELPER void run(void** stored) {{ {0}({1}); }}
KernelHooks hooks{{.run = run, .name = "{0}", .most_threads = {2}, .parameters = "{3}",
                  .shared_begin = __start_block_shared, .shared_end = __stop_block_shared}};
)",
                     signature.str(2), fmt::join(arguments, ", "), signature.str(1), kinds);
}

Status copy_out(const std::string& bytes, char* to) {
  std::ranges::copy(bytes, to);
  return 0;
}

}  // namespace

KernelHooks* load_module(const void* image) {
  std::size_t size = 0;
  std::memcpy(&size, image, sizeof size);
  const twiddle::test::Folder folder;
  const auto file =
      folder.write("kernel.so", {static_cast<const char*>(image) + sizeof size, size});
  void* const library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Fault(kInvalidValue, ::dlerror());
  return static_cast<KernelHooks*>(::dlsym(library, "hooks"));
}

Status nvrtcCompileProgram(Handle handle, int /*count*/, const char* const* /*options*/) {
  {
    const std::scoped_lock lock(driver_mutex);
    ++counters.compilations;
  }
  Program& program = program_of(handle);
  const twiddle::test::Folder folder;
  static const std::regex dynamic_shared(R"(extern __shared__ \S+ char (\w+)\[\];)");
  std::string source = program.source;
  if (const std::size_t at = source.find("extern __shared__"); at != std::string::npos) {
    const std::size_t size = source.find(';', at) + 1 - at;
    source.replace(at, size,
                   std::regex_replace(source.substr(at, size), dynamic_shared,
                                      "char* const $1 = dynamic_shared();"));
  }
  // Outside a nameless namespace, an inline function's shared memory would miss its section.
  folder.write("kernel.cpp", fmt::format("{}{}namespace {{\n{}}}\n{}", kHooks, kPrelude, source,
                                         epilogue(source)));
  // Optimising is worth its time only for the handwritten kernels, which have long loops.
  const bool has_long_loops = program.source.find("#pragma unroll") != std::string::npos;
  // Without the standard libraries, the sanitizer's calls go to the prelude.
  const std::string command = fmt::format(
      "cd '{}' && '{}' -std=c++20 {} {} -fno-strict-aliasing -fsanitize=thread -ffp-contract=off "
      "-fno-exceptions -fPIC "
      "-shared -nostdlib "
      "-Wl,-Bsymbolic kernel.cpp -lm -lc -o kernel.so 2>log",
      folder.path().native(), HOST_COMPILER, has_long_loops ? "-O2 -fpeel-loops" : "",
      kFusesInHardware);
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  program.log = contents_of(folder.path() / "log");
  const std::string library = contents_of(folder.path() / "kernel.so");
  const std::size_t size = library.size();
  program.image = std::string(reinterpret_cast<const char*>(&size), sizeof size) + library;
  return status == 0 ? 0 : kCompilationFailed;
}

Status nvrtcCreateProgram(Handle* handle, const char* source, const char* /*name*/, int /*count*/,
                          const char* const* /*headers*/, const char* const* /*names*/) {
  *handle = new Program{.source = source, .log = "", .image = ""};
  return 0;
}

Status nvrtcDestroyProgram(Handle* handle) {
  delete &program_of(*handle);
  return 0;
}

Status nvrtcGetCUBINSize(Handle handle, std::size_t* size) {
  *size = program_of(handle).image.size();
  return 0;
}

Status nvrtcGetProgramLogSize(Handle handle, std::size_t* size) {
  *size = program_of(handle).log.size() + 1;
  return 0;
}

Status nvrtcGetCUBIN(Handle handle, char* to) { return copy_out(program_of(handle).image, to); }
Status nvrtcGetProgramLog(Handle handle, char* to) {
  return copy_out(program_of(handle).log + '\0', to);
}
Status nvrtcGetPTXSize(Handle /*handle*/, std::size_t* /*size*/) { return kInvalidValue; }
Status nvrtcGetPTX(Handle /*handle*/, char* /*to*/) { return kInvalidValue; }
const char* nvrtcGetErrorString(Status /*status*/) { return "the fake driver's compiler failed"; }

Status nvrtcGetNumSupportedArchs(int* count) {
  *count = 2;
  return 0;
}

Status nvrtcGetSupportedArchs(int* architectures) {
  architectures[0] = 80;
  architectures[1] = 90;
  return 0;
}

/// The version is part of the disk cache's key, so it changes with the prelude.
Status nvrtcVersion(int* major, int* minor) {
  *major = 0;
  *minor = static_cast<int>(std::hash<std::string>()(fmt::format("{}{}{}{}", kHooks, kPrelude,
                                                                 HOST_COMPILER, kFusesInHardware)) %
                            1000000);
  return 0;
}

}  // namespace fake_cuda
