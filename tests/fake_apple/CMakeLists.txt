# Stands in for IOReport, IOKit, CoreFoundation and libproc.
add_library(fake_apple SHARED fake.cpp)
target_link_libraries(fake_apple PRIVATE twiddle_internal)
