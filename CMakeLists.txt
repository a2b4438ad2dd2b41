cmake_minimum_required(VERSION 3.18)

file(STRINGS include/rwc/rwc.h version REGEX "^#define RWC_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(rwc VERSION ${version} DESCRIPTION "Rewrites ONNX models by rules" LANGUAGES C)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(cmake/Requirements.cmake)

option(RWC_TESTS "Build the unit tests, which need Check" ${CHECK_FOUND})
option(RWC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RWC_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Fused multiply-adds would make folded constants differ from one machine to the next.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -ffp-contract=off)
add_compile_options(-Werror=implicit-function-declaration)
include_directories(src include)
include_directories(SYSTEM ${XXHASH_INCLUDE_DIRS} ${JANSSON_INCLUDE_DIRS})
if(RWC_WERROR)
  add_compile_options(-Werror)
endif()
if(RWC_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -fno-omit-frame-pointer)
  add_link_options(${sanitizers})
endif()

include(cmake/Speed.cmake)

if(WIN32)
  set(other_system posix)
else()
  set(other_system windows)
endif()

# One object library for each folder of src/, so that each compiles alone.
set(RWC_CORE_FOLDERS base os graph ops onnx value syntax check compile vm rewrite tools api)
foreach(folder ${RWC_CORE_FOLDERS} cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/src/os/${other_system}/[^/]+$")
  add_library(rwc_${folder} OBJECT ${sources})
endforeach()
# Elsewhere, the C library's headers declare only what ISO C has.
target_compile_definitions(rwc_os PRIVATE _GNU_SOURCE)
find_package(Threads REQUIRED)
target_link_libraries(rwc_os PUBLIC Threads::Threads)

list(TRANSFORM RWC_CORE_FOLDERS PREPEND rwc_ OUTPUT_VARIABLE core_objects)
# The command and the tests link this one, whose internal names are visible.
add_library(rwc_core STATIC)
target_link_libraries(rwc_core PUBLIC ${core_objects} PkgConfig::JANSSON m ${CMAKE_DL_LIBS})
add_library(rwc_shared SHARED)
target_link_libraries(rwc_shared PRIVATE ${core_objects} PkgConfig::JANSSON m ${CMAKE_DL_LIBS})
set_target_properties(rwc_shared PROPERTIES
  OUTPUT_NAME rwc VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

include(cmake/Proto.cmake)
include(cmake/Grammar.cmake)
include(cmake/Precompile.cmake)
include(cmake/Worker.cmake)

add_executable(rwc)
target_link_libraries(rwc PRIVATE rwc_cli rwc_core)
set_target_properties(rwc rwc_shared PROPERTIES RWC_WHOLE_PROGRAM ON)
include(cmake/Fuzz.cmake)

if(SKBUILD)
  include(cmake/Wheel.cmake)
else()
  include(cmake/Install.cmake)
endif()

if(RWC_TESTS)
  if(NOT CHECK_FOUND)
    message(FATAL_ERROR "RWC_TESTS needs the Check library")
  endif()
  enable_testing()
  file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/test_*.c)
  foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE RWC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(${name} PRIVATE rwc_core PkgConfig::CHECK)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
  embed_worker(test_process child_executable tests/unit/process_child.c)
  target_compile_definitions(child_executable PRIVATE _GNU_SOURCE)
  if(CMAKE_CROSSCOMPILING_EMULATOR AND NOT WIN32) # The system can't start such a child by itself.
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
    target_compile_definitions(test_process PRIVATE
                               "EMULATED_CHILD=\"${emulator} $<TARGET_FILE:child_executable>\"")
  endif()
  # Built here so that the compiler and the linter see it. scripts/test-install runs it.
  add_executable(embed examples/embed/embed.c)
  target_link_libraries(embed PRIVATE rwc_shared)
  # Programs that the command-line tests run.
  file(GLOB test_tools CONFIGURE_DEPENDS tests/tools/*.c)
  foreach(source ${test_tools})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    target_link_libraries(${name} PRIVATE rwc_core)
  endforeach()
endif()
