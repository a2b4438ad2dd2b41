cmake_minimum_required(VERSION 3.18)
project(rwc VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -ffp-contract=off)
add_compile_definitions(_GNU_SOURCE)
include_directories(src include)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(rwc_core STATIC ${sources})
