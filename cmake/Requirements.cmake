# Finds the tools and libraries that the build needs, and names all that are missing at once.
find_package(PkgConfig QUIET)
if(WIN32) # The command and the DLL have their libraries linked in.
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()
find_program(RE2C_EXECUTABLE re2c)
find_program(LEMON_EXECUTABLE lemon)
find_program(PROTOC_C protoc-c)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(PROTOBUF_C QUIET IMPORTED_TARGET libprotobuf-c)
  pkg_check_modules(JANSSON QUIET IMPORTED_TARGET jansson)
  pkg_check_modules(XXHASH QUIET libxxhash)
  pkg_check_modules(CHECK QUIET IMPORTED_TARGET check)
endif()

macro(require found debian_package fedora_package)
  if(NOT ${found})
    string(APPEND missing_on_debian " ${debian_package}")
    string(APPEND missing_on_fedora " ${fedora_package}")
  endif()
endmacro()

require(PKG_CONFIG_FOUND pkg-config pkgconf-pkg-config)
require(RE2C_EXECUTABLE re2c re2c)
require(LEMON_EXECUTABLE lemon lemon)
require(PROTOC_C protobuf-c-compiler protobuf-c-compiler)
require(PROTOBUF_C_FOUND libprotobuf-c-dev protobuf-c-devel)
require(JANSSON_FOUND libjansson-dev jansson-devel)
require(XXHASH_FOUND libxxhash-dev xxhash-devel)
if(missing_on_debian)
  message(FATAL_ERROR "rwc can't be built until these are installed:\n"
                      "  Debian or Ubuntu: apt-get install${missing_on_debian}\n"
                      "  Fedora: dnf install${missing_on_fedora}\n"
                      "  macOS or Windows: see docs/install.md\n")
endif()
