# The libFuzzer targets. scripts/fuzz configures a build for them, in which all code is instrumented.
option(RWC_FUZZ "Build the fuzz targets, which need clang" OFF)
if(NOT RWC_FUZZ)
  return()
endif()

add_executable(fuzz_rules tests/fuzz/fuzz_rules.c)
target_compile_definitions(fuzz_rules PRIVATE RWC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_options(fuzz_rules PRIVATE -fsanitize=fuzzer LINKER:--wrap=disk_find,--wrap=onnx_read_file)
add_executable(fuzz_model tests/fuzz/fuzz_model.c tests/fuzz/mutate_protobuf.c)
target_link_options(fuzz_model PRIVATE -fsanitize=fuzzer)
add_executable(write_test_models tests/fuzz/write_test_models.c)

add_custom_target(fuzzers)
foreach(program fuzz_rules fuzz_model write_test_models)
  target_link_libraries(${program} PRIVATE rwc_core)
  target_compile_definitions(${program} PRIVATE _GNU_SOURCE)
  add_dependencies(fuzzers ${program})
endforeach()
