# Compiles the shipped packs with the engine that was just built, and adds the result to rwc_api.
set(precompiled ${PROJECT_BINARY_DIR}/generated/precompiled.c)
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  file(CONFIGURE OUTPUT ${precompiled} CONTENT
       "#include \"api/precompiled.h\"\n\nconst PrecompiledPack precompiled_packs[] = {{0}};\n")
else()
  add_executable(precompile tools/precompile.c)
  target_link_libraries(precompile PRIVATE rwc_base rwc_os rwc_graph rwc_ops rwc_onnx rwc_value rwc_syntax
                        rwc_check rwc_compile rwc_vm m PkgConfig::JANSSON ${CMAKE_DL_LIBS})
  add_custom_command(OUTPUT ${precompiled} COMMAND precompile ${precompiled} DEPENDS precompile
                     COMMENT "Compiling the shipped packs" VERBATIM)
endif()
target_sources(rwc_api PRIVATE ${precompiled})
