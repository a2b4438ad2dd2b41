# What `cmake --install` puts in a prefix. Everything finds the rest by relative paths, so the
# prefix may be chosen late or moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

list(TRANSFORM core_objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE object_files)
if(WIN32 OR APPLE)
  add_library(rwc_static STATIC ${object_files})
else()
  # An archive keeps hidden symbols global, where they would clash with a program's own. Linking
  # the objects into one first lets objcopy make them local.
  add_custom_command(
    OUTPUT rwc.o
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${without_lto} -o rwc.o ${object_files}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${strip_lto} rwc.o
    DEPENDS ${core_objects} ${object_files}
    COMMENT "Linking the static library's one object"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(rwc_static STATIC rwc.o)
endif()
list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
set(static_needs ${JANSSON_LDFLAGS} ${PROTOBUF_C_LDFLAGS} -lm -lpthread ${dl_flags})
target_link_libraries(rwc_static INTERFACE ${static_needs})
set_target_properties(rwc_static PROPERTIES OUTPUT_NAME rwc EXPORT_NAME static LINKER_LANGUAGE C)
set_target_properties(rwc_shared PROPERTIES EXPORT_NAME rwc)
set_target_properties(rwc PROPERTIES EXPORT_NAME command)

# scripts/run builds only the command, and `cmake --install` builds nothing by itself.
add_custom_target(installed)
add_dependencies(installed rwc rwc_shared rwc_static)
install(CODE "
  execute_process(COMMAND \"${CMAKE_COMMAND}\" --build \"${PROJECT_BINARY_DIR}\" --target installed
                  --config $<CONFIG> RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR \"The build failed, so nothing was installed.\")
  endif()")

install(TARGETS rwc rwc_shared rwc_static EXPORT rwc
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY stdrules rules.d editors DESTINATION ${CMAKE_INSTALL_DATADIR}/rwc)
install(FILES docs/report.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/rwc)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rwc)
install(EXPORT rwc NAMESPACE rwc:: FILE rwcConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(rwcConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/rwcConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_needs " " static_needs)
configure_file(cmake/rwc.pc.in rwc.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/rwc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Installs what `rwc --generate KIND` prints.
function(install_generated kind folder name)
  set(output ${PROJECT_BINARY_DIR}/generated/rwc.${kind})
  add_custom_command(OUTPUT ${output} COMMAND rwc --generate ${kind} > ${output} DEPENDS rwc)
  add_custom_target(rwc_${kind} ALL DEPENDS ${output})
  add_dependencies(installed rwc_${kind})
  install(FILES ${output} DESTINATION ${folder} RENAME ${name})
endfunction()

if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  install_generated(man ${CMAKE_INSTALL_MANDIR}/man1 rwc.1)
  install_generated(bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions rwc)
  install_generated(zsh ${CMAKE_INSTALL_DATADIR}/zsh/site-functions _rwc)
endif()
