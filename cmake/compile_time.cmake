# Keeping builds short. The kernels' own sources, in cmake/isas.cmake, are left as they are.

# Parsing headers is most of a source's time, so those of one top folder compile as one unit. Names
# that are private to a file must therefore differ within a folder. TWIDDLE_UNITY turns this off.
function(twiddle_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TWIDDLE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    string(REGEX MATCH "^[a-z_]+/" folder "${source}")
    string(REGEX MATCH "/(web)?gpu/" back_end "${source}")
    string(MAKE_C_IDENTIFIER "${folder}${back_end}sources" group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()

# Instrumented code takes four times as long to compile if it is optimised. So a sanitized build may
# leave all unoptimised but the code where the tests spend their time.
function(twiddle_hot target)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    target_compile_options(${target} PRIVATE -O1)
  endif()
endfunction()

# For the tools, the bindings and the host code of GPUs, whose speed the tests do not need.
function(twiddle_tool target)
  twiddle_unity(${target})
  target_compile_options(${target} PRIVATE $<$<BOOL:${TWIDDLE_QUICK_TOOLS}>:-O1>)
endfunction()
