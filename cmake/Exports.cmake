# Lists the public headers' functions as what the DLL exports. With dllexport, the command and the
# static library, which have the same objects, would export them too.
file(GLOB headers CONFIGURE_DEPENDS include/rwc/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(exports "EXPORTS\n")
foreach(header ${headers})
  file(READ ${header} text)
  string(REGEX MATCHALL "\nRWC_API [^(;]*\\(" functions "${text}")
  list(TRANSFORM functions REPLACE ".*(rwc_[a-z0-9_]+)\\($" "\\1\n")
  string(APPEND exports ${functions})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/rwc.def CONTENT "${exports}")
target_sources(rwc_shared PRIVATE ${PROJECT_BINARY_DIR}/generated/rwc.def)
