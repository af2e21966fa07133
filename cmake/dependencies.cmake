# Each dependency is an installed package if there is one, and otherwise a pinned release.
include(FetchContent)

# Unpacks a release, or stops and names the Debian package to install. Sets <name>_SOURCE_DIR.
# FETCHCONTENT_SOURCE_DIR_<NAME> names a source tree to use in its place.
function(twiddle_fetch name debian_package url sha256)
  string(TOUPPER "${name}" upper)
  cmake_path(GET url FILENAME file)
  set(archive "${CMAKE_BINARY_DIR}/downloads/${name}-${file}")
  if(NOT FETCHCONTENT_SOURCE_DIR_${upper} AND NOT EXISTS "${archive}")
    message(STATUS "${name} is not installed; fetching ${url}")
    file(DOWNLOAD "${url}" "${archive}.part" STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 30)
    list(POP_FRONT status code)
    if(NOT code EQUAL 0)
      message(FATAL_ERROR "twiddle needs ${name}, which is not installed and cannot be fetched "
                          "(${status}). On Debian or Ubuntu: apt install ${debian_package}")
    endif()
    file(RENAME "${archive}.part" "${archive}")
  endif()
  if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
  endif()
  # Naming a folder that is not there keeps FetchContent from adding the project and its installs.
  FetchContent_Declare(${name} URL "${archive}" URL_HASH SHA256=${sha256} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(${name}_SOURCE_DIR "${${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

function(twiddle_header_library target directory)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE "${directory}")
endfunction()

find_package(Threads REQUIRED)

find_package(hwy 1.0.3 CONFIG QUIET)
if(NOT hwy_FOUND)
  twiddle_fetch(highway libhwy-dev https://github.com/google/highway/archive/1.2.0.tar.gz
                7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343)
  foreach(part CONTRIB EXAMPLES INSTALL TESTS)
    set(HWY_ENABLE_${part} OFF CACHE BOOL "")
  endforeach()
  add_subdirectory("${highway_SOURCE_DIR}" highway EXCLUDE_FROM_ALL)
  twiddle_header_library(hwy::hwy "${highway_SOURCE_DIR}")
  target_link_libraries(hwy::hwy INTERFACE hwy)
endif()

find_package(fmt 9 CONFIG QUIET)
if(NOT fmt_FOUND)
  twiddle_fetch(fmt libfmt-dev https://github.com/fmtlib/fmt/archive/refs/tags/10.2.1.tar.gz
                1250e4cc58bf06ee631567523f48848dc4596133e163f02615c97f78bab6c811)
  set(FMT_SYSTEM_HEADERS ON CACHE BOOL "")
  add_subdirectory("${fmt_SOURCE_DIR}" fmt EXCLUDE_FROM_ALL)
endif()

find_package(nlohmann_json 3.10 CONFIG QUIET)
if(NOT nlohmann_json_FOUND)
  twiddle_fetch(json nlohmann-json3-dev
                https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
                d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
  twiddle_header_library(nlohmann_json::nlohmann_json "${json_SOURCE_DIR}/include")
endif()

if(TWIDDLE_CLI)
  find_package(CLI11 2.1 CONFIG QUIET)
  if(NOT CLI11_FOUND)
    twiddle_fetch(cli11 libcli11-dev
                  https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
                  f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
    twiddle_header_library(CLI11::CLI11 "${cli11_SOURCE_DIR}/include")
  endif()

  find_path(stb_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb)
  if(NOT stb_INCLUDE_DIR)
    twiddle_fetch(stb libstb-dev
                  https://github.com/nothings/stb/archive/013ac3beddff3dbffafd5177e7972067cd2b5083.zip
                  b7f476902bbef1b30f8ecc2d9d95c459c32302c8b559d09b589b5955463b7af8)
    set(stb_INCLUDE_DIR "${stb_SOURCE_DIR}")
  endif()
  twiddle_header_library(stb::stb "${stb_INCLUDE_DIR}")
endif()

if(TWIDDLE_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  if(NOT MPI_CXX_FOUND)
    message(STATUS "No MPI, so no distributed plans. On Debian or Ubuntu: apt install libopenmpi-dev")
  endif()
endif()

# These two are LGPL or GPL, so they are never fetched and built in: we use the system's shared
# copies. FFmpeg's is loaded when a recording is opened, so only its headers are needed here.
if(TWIDDLE_AUDIO_FILES)
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(FFmpeg QUIET libavformat>=59.27 libavcodec libavutil)
    pkg_check_modules(soxr QUIET IMPORTED_TARGET GLOBAL soxr)
  endif()
  if(NOT FFmpeg_FOUND OR NOT soxr_FOUND)
    message(FATAL_ERROR "Audio files need FFmpeg 5.1 or later, soxr and pkg-config. On Debian or "
                        "Ubuntu: apt install libavformat-dev libsoxr-dev pkg-config. With "
                        "Homebrew: brew install ffmpeg libsoxr pkgconf. Or set "
                        "-DTWIDDLE_AUDIO_FILES=OFF.")
  endif()
endif()
