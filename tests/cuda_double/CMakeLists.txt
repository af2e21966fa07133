# Stands in for both libcuda and NVRTC. See README.md.
add_library(cuda_double MODULE block.cpp compiler.cpp driver.cpp memory.cpp monitor.cpp streams.cpp
  tensor_cores.cpp)
target_link_libraries(cuda_double PRIVATE twiddle_internal ${CMAKE_DL_LIBS})
target_compile_definitions(cuda_double PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}")
# Sanitizers and checked jumps do not follow its fibers, and it answers the kernels' instrumentation itself.
target_compile_options(cuda_double PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
twiddle_embed(cuda_double hooks.h)
twiddle_embed(cuda_double prelude.txt)

add_library(nvml_double MODULE nvml.cpp)
target_link_libraries(nvml_double PRIVATE twiddle_internal)
