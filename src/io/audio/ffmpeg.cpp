#include "io/audio/ffmpeg.h"

#include <array>
#include <cstdio>
#include <utility>

#include "core/check.h"
#include "core/mutex.h"
#include "core/os.h"
#include "core/text.h"

namespace twiddle::io {
namespace {

constinit thread_local LogListener* innermost_listener = nullptr;

/// The callback is the whole process's, so what others have FFmpeg do is logged as usual.
void route_log(void* speaker, int level, const char* format, va_list arguments) {
  LogListener* const listener = innermost_listener;
  if (listener == nullptr)
    return ffmpeg().av_log_default_callback(speaker, level, format, arguments);
  if (level > AV_LOG_ERROR || !listener->error.empty()) return;
  if (listener->speaker != nullptr && listener->speaker != speaker) return;
  std::array<char, 128> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  listener->error = trim(text.data());
}

/// Its structures change with the major version, and grow with the minor one.
FFmpeg load_ffmpeg() {
  const std::string file = os::library_file("avformat", LIBAVFORMAT_VERSION_MAJOR);
  const std::string package = fmt::format("libavformat{}", LIBAVFORMAT_VERSION_MAJOR);
  FFmpeg loaded{Library(
      {.title = "FFmpeg",
       .variable = "TWIDDLE_FFMPEG_LIBRARY",
       .in_packages = {},
       .elsewhere = {file, std::filesystem::path(TWIDDLE_FFMPEG_FOLDER) / file},
       .remedy = fmt::format(
           "recordings need it. {}. For another release of FFmpeg, build twiddle from source",
           os::how_to_install(package, "ffmpeg"))})};
  const unsigned version = loaded.avformat_version();
  if (AV_VERSION_MAJOR(version) != LIBAVFORMAT_VERSION_MAJOR ||
      AV_VERSION_MINOR(version) < LIBAVFORMAT_VERSION_MINOR) {
    fail(ErrorKind::unavailable,
         "FFmpeg has libavformat {}.{}, and twiddle was built for {}.{}; install twiddle again",
         AV_VERSION_MAJOR(version), AV_VERSION_MINOR(version), LIBAVFORMAT_VERSION_MAJOR,
         LIBAVFORMAT_VERSION_MINOR);
  }
  loaded.av_log_set_callback(route_log);
  return loaded;
}

}  // namespace

const FFmpeg& ffmpeg() {
  return once([] { return load_ffmpeg(); });
}

void FreeInFFmpeg::operator()(AVFormatContext* format) const {
  const LogListener quiet;
  if (format->iformat == nullptr) return ffmpeg().avformat_free_context(format);
  ffmpeg().avformat_close_input(&format);
}

void FreeInFFmpeg::operator()(AVIOContext* io) const {
  ffmpeg().av_free(io->buffer);
  ffmpeg().avio_context_free(&io);
}

std::string error_text(int status) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  ffmpeg().av_strerror(status, text.data(), text.size());
  return text.data();
}

LogListener::LogListener() : outer_(std::exchange(innermost_listener, this)) {}
LogListener::~LogListener() { innermost_listener = outer_; }

}  // namespace twiddle::io
