twiddle_test_program(core_tests main.cpp
  apple_energy_test.cpp c_api_test.cpp energy_test.cpp files_test.cpp gpu_planning_test.cpp
  placement_test.cpp report_test.cpp threads_test.cpp tensor_layouts_test.cpp view_test.cpp)
target_link_libraries(core_tests PRIVATE twiddle_tools)
add_dependencies(core_tests fake_apple)
target_compile_definitions(core_tests PRIVATE FAKE_APPLE="$<TARGET_FILE:fake_apple>")
add_test(NAME core COMMAND core_tests)

# Our declarations of the libraries that we load are held against their own headers.
file(GLOB WHEELS "${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages")
find_path(CUDA_HEADERS nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda ${WHEELS}
          PATH_SUFFIXES include nvidia/cu13/include)
if(CUDA_HEADERS)
  target_sources(core_tests PRIVATE cuda_api_test.cpp)
  target_include_directories(core_tests SYSTEM PRIVATE "${CUDA_HEADERS}")
  find_path(NVML_HEADERS nvml.h HINTS "${CUDA_HEADERS}" ${WHEELS} PATH_SUFFIXES nvidia/cu13/include)
  if(NVML_HEADERS)
    target_include_directories(core_tests SYSTEM PRIVATE "${NVML_HEADERS}")
  endif()
endif()

find_path(WEBGPU_HEADERS wgpu.h HINTS ${WHEELS} PATH_SUFFIXES wgpu/resources)
if(WEBGPU_HEADERS)
  target_sources(core_tests PRIVATE webgpu_api_test.cpp)
  target_include_directories(core_tests SYSTEM PRIVATE "${WEBGPU_HEADERS}")
endif()
foreach(api CUDA NVML WEBGPU)
  if(NOT ${api}_HEADERS)
    add_test(NAME ${api}_declarations COMMAND sh -c "exit 77")
    set_tests_properties(${api}_declarations PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endforeach()

twiddle_test_program(kernel_tests main.cpp allocations.cpp reference.cpp
  bracket_test.cpp butterfly_test.cpp fft_methods_test.cpp fft_test.cpp gpu_test.cpp
  learned_test.cpp log_mel_test.cpp moe_test.cpp registry_test.cpp schedule_test.cpp spectra_test.cpp
  term_test.cpp)
target_link_libraries(kernel_tests PRIVATE twiddle_measure)
twiddle_kernel_sources(kernel_tests instruction_models.cpp)
set_property(SOURCE instruction_models.cpp PROPERTY COMPILE_OPTIONS -O1)
foreach(isa IN LISTS TWIDDLE_ISA_LIST)
  # Where the CPU has features, the other run never reaches the tiles that they replace.
  add_test(NAME kernels_${isa}_without_features COMMAND kernel_tests --gtest_filter=Moe.*Packed*)
  set_tests_properties(kernels_${isa}_without_features PROPERTIES
    ENVIRONMENT "TWIDDLE_ISA=${isa};TWIDDLE_TEST_DEVICES=cpu;TWIDDLE_FEATURES=none" SKIP_RETURN_CODE 77)
  add_test(NAME kernels_${isa} COMMAND kernel_tests)
  set_tests_properties(kernels_${isa} PROPERTIES
    ENVIRONMENT "TWIDDLE_ISA=${isa};TWIDDLE_TEST_DEVICES=cpu" SKIP_RETURN_CODE 77)
endforeach()

if(TARGET twiddle_mpi)
  twiddle_test_program(mpi_tests mpi_test.cpp)
  target_link_libraries(mpi_tests PRIVATE twiddle_mpi)
  add_test(NAME mpi COMMAND "${PROJECT_SOURCE_DIR}/scripts/local-ranks" 3 $<TARGET_FILE:mpi_tests>)
endif()

# The same kernel tests on each GPU back end. They fail, and never skip, if it is missing.
add_test(NAME gpu_webgpu COMMAND kernel_tests --gtest_filter=Devices/*)
set_property(TEST gpu_webgpu PROPERTY ENVIRONMENT TWIDDLE_TEST_DEVICES=webgpu)
if(NOT TARGET fake_cuda)
  return()
endif()
twiddle_test_program(fake_cuda_tests main.cpp fake_cuda_test.cpp cuda_launches_test.cpp
  cuda_traffic_test.cpp)
add_dependencies(fake_cuda_tests fake_cuda)
add_test(NAME gpu_cuda_kernels COMMAND kernel_tests --gtest_filter=Devices/*)
add_test(NAME gpu_fake_cuda COMMAND fake_cuda_tests)
set_property(TEST gpu_cuda_kernels gpu_fake_cuda PROPERTY ENVIRONMENT
  TWIDDLE_TEST_DEVICES=cuda
  TWIDDLE_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache
  TWIDDLE_CUDA_LIBRARY=$<TARGET_FILE:fake_cuda>
  TWIDDLE_NVRTC_LIBRARY=$<TARGET_FILE:fake_cuda>)
