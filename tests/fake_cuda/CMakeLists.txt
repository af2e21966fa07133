# Stands in for both libcuda and NVRTC. See README.md.
add_library(fake_cuda MODULE block.cpp compiler.cpp driver.cpp memory.cpp monitor.cpp streams.cpp
  tensor_cores.cpp trace.cpp)
target_link_libraries(fake_cuda PRIVATE twiddle_internal ${CMAKE_DL_LIBS})
target_compile_definitions(fake_cuda PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}")
# Sanitizers and checked jumps do not follow its fibers, and it answers the kernels' instrumentation itself.
target_compile_options(fake_cuda PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
twiddle_embed(fake_cuda hooks.h)
twiddle_embed(fake_cuda prelude.txt)

add_library(fake_nvml MODULE nvml.cpp)
target_link_libraries(fake_nvml PRIVATE twiddle_internal)
