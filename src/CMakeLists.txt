# A source's folder and name say which library it belongs to, so a new one needs no entry here.
twiddle_list(sources *.cpp)
if(APPLE)
  list(FILTER sources EXCLUDE REGEX "^core/os/linux")
else()
  list(FILTER sources EXCLUDE REGEX "^core/os/macos")
endif()
twiddle_take(sources mpi "^distributed/mpi/")
twiddle_take(sources no_audio_files "^io/audio/absent")
twiddle_take(sources io "^io/([a-z_]+|audio/source)\\.cpp")
twiddle_take(sources audio_files "^io/audio/")
twiddle_take(sources measure "^tuning/|/(operation|cases|reference|registry)\\.cpp")
twiddle_take(sources kernels "/cpu/[a-z_/]*kernels\\.cpp")
twiddle_take(sources gpu "(^|/)gpu/")

add_library(twiddle STATIC ${sources} $<TARGET_OBJECTS:twiddle_gpu>)
# On a GPU the host only records kernels and launches them.
add_library(twiddle_gpu OBJECT ${gpu})
target_link_libraries(twiddle_gpu PRIVATE twiddle_internal)
twiddle_tool(twiddle_gpu)
twiddle_list(gpu_sources *.cu *.wgsl)
foreach(file IN LISTS gpu_sources)
  twiddle_embed(twiddle_gpu ${file})
endforeach()
twiddle_kernel_sources(twiddle ${kernels})
# The scheduling that helps butterflies makes these tiles spill.
set_property(SOURCE moe/cpu/kernels.cpp moe/cpu/integer_kernels.cpp moe/cpu/feature_kernels.cpp
  PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
# GCC's early inliner takes quadratic time on these, and gains nothing.
set_property(SOURCE fft/cpu/codelets/kernels.cpp PROPERTY COMPILE_OPTIONS
  $<$<CXX_COMPILER_ID:GNU>:-fno-early-inlining>)
twiddle_unity(twiddle)
add_library(twiddle::twiddle ALIAS twiddle)
target_compile_features(twiddle PUBLIC cxx_std_20)
target_include_directories(twiddle PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(twiddle PRIVATE twiddle_internal hwy::hwy nlohmann_json::nlohmann_json
  Threads::Threads ${CMAKE_DL_LIBS})
set_property(SOURCE system.cpp PROPERTY COMPILE_DEFINITIONS
  TWIDDLE_VERSION="${PROJECT_VERSION}"
  TWIDDLE_PROCESSOR="${CMAKE_SYSTEM_PROCESSOR}"
  TWIDDLE_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

function(twiddle_library name)
  add_library(twiddle_${name} STATIC ${${name}} ${ARGN})
  add_library(twiddle::${name} ALIAS twiddle_${name})
  target_link_libraries(twiddle_${name} PUBLIC twiddle PRIVATE twiddle_internal nlohmann_json::nlohmann_json)
  twiddle_unity(twiddle_${name})
endfunction()

if(TWIDDLE_MPI AND MPI_CXX_FOUND)
  twiddle_library(mpi)
  target_link_libraries(twiddle_mpi PUBLIC MPI::MPI_CXX)
endif()

if(TWIDDLE_AUDIO_FILES)
  twiddle_library(io ${audio_files})
  target_compile_definitions(twiddle_io PRIVATE TWIDDLE_FFMPEG_FOLDER="${FFmpeg_libavformat_LIBDIR}")
  target_include_directories(twiddle_io SYSTEM PRIVATE ${FFmpeg_INCLUDE_DIRS})
  target_link_libraries(twiddle_io PRIVATE PkgConfig::soxr)
else()
  twiddle_library(io ${no_audio_files})
endif()

twiddle_library(measure)
twiddle_tool(twiddle_measure)
twiddle_hot(twiddle_measure)
set_target_properties(twiddle_measure PROPERTIES EXCLUDE_FROM_ALL ON)
