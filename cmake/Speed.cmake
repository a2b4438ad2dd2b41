# What makes the command and the shared library quicker in a Release build. A small model takes a few
# milliseconds, so starting the process counts too.
include(CheckIPOSupported)

option(RWC_LTO "Optimize the command and the shared library at link time, with GCC" ON)
if(RWC_LTO AND CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  check_ipo_supported(RESULT has_lto LANGUAGES C)
endif()
if(has_lto)
  # The objects hold machine code too, so that everything else links as quickly as ever.
  add_compile_options(-flto -ffat-lto-objects)
  add_link_options($<IF:$<BOOL:$<TARGET_PROPERTY:RWC_WHOLE_PROGRAM>>,-flto=auto,-fno-lto>)
  set(without_lto -fno-lto)
  set(strip_lto --wildcard "--remove-section=.gnu.*lto_*")
endif()
