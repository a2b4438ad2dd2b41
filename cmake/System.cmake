# What differs between Linux, macOS and Windows.
if(MSVC)
  message(FATAL_ERROR "rwc needs GCC or Clang. On Windows, use MinGW-w64, as docs/install.md says.")
endif()

if(WIN32)
  set(other_system posix)
  # The last needs an accurate <math.h> to judge by, and MinGW's is not.
  set(tests_of_other_system test_interrupts test_mapping test_math)
  set(system_features _WIN32_WINNT=0x0A00)
  # MinGW's printf and strtod round correctly, and know C99's formats. Microsoft's may not.
  add_compile_definitions(__USE_MINGW_ANSI_STDIO=1)
  add_compile_options(-fno-math-errno) # Or else math_sqrt may call the C library.
  # GCC does not align the stack for AVX here (its bug 54412).
  add_compile_options($<$<C_COMPILER_ID:GNU>:-Wa,-muse-unaligned-vector-move>)
  set(unit_test_options -Wno-format) # check.h claims the old formats for its messages.
  # No DLL of the compiler's is needed, and the stack is as deep as Linux's.
  add_link_options(-static LINKER:--stack,8388608)
else()
  set(other_system windows)
  set(tests_of_other_system test_windows)
  if(APPLE)
    set(system_features _DARWIN_C_SOURCE)
  else()
    set(system_features _GNU_SOURCE)
  endif()
endif()
