# What goes in the Python wheel, which must need nothing from the system but its C library.
#
# The command goes straight into the environment's bin, so that it starts without Python, and has
# its libraries linked in. Distributions don't compile those archives for use in a shared library,
# so librwc.so gets copies of the shared ones beside it instead. On Windows, everything
# is linked statically. On macOS, delocate copies the libraries when cibuildwheel repairs the wheel.

# A wheel can't hold links, so the library has its plain name alone.
set_property(TARGET rwc_shared PROPERTY VERSION)
set_property(TARGET rwc_shared PROPERTY SOVERSION)
install(TARGETS rwc_shared LIBRARY DESTINATION rwc RUNTIME DESTINATION rwc
        ARCHIVE DESTINATION rwc COMPONENT import_library EXCLUDE_FROM_ALL)
install(TARGETS rwc DESTINATION ${SKBUILD_SCRIPTS_DIR})

# `module` is the prefix of pkg_check_modules's variables.
function(bundle module name)
  set(folders ${${module}_LIBRARY_DIRS} ${${module}_LIBDIR})
  find_library(${module}_SHARED lib${name}.so PATHS ${folders} NO_DEFAULT_PATH)
  if(NOT ${module}_SHARED) # Both have the archive linked in, as scripts/build-wheel arranges.
    return()
  endif()
  set_target_properties(rwc_shared PROPERTIES INSTALL_RPATH "$ORIGIN")
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${${module}_SHARED} OUTPUT_VARIABLE headers)
  if(NOT headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "objdump finds no soname in ${${module}_SHARED}")
  endif()
  get_filename_component(file ${${module}_SHARED} REALPATH)
  install(PROGRAMS ${file} DESTINATION rwc RENAME ${CMAKE_MATCH_1})

  find_library(${module}_STATIC lib${name}.a HINTS ${folders})
  if(${module}_STATIC)
    # Options come first on the link line. Taken whole there, it leaves the shared one unneeded.
    target_link_options(rwc PRIVATE
                        LINKER:--whole-archive,${${module}_STATIC},--no-whole-archive)
  else()
    message(WARNING "There is no lib${name}.a, so this wheel's command needs lib${name}.so.")
  endif()
endfunction()

# The notice is the one that came with the very library that is bundled.
function(bundle_notice module name debian_package)
  find_file(${module}_NOTICE NAMES copyright LICENSE NO_DEFAULT_PATH
            PATHS ${${module}_PREFIX}/share/doc/${debian_package}
                  ${${module}_PREFIX}/share/licenses/${name}
                  ${${module}_PREFIX}/share/licenses/${name}-libs ${${module}_PREFIX})
  if(${module}_NOTICE)
    get_filename_component(file ${${module}_NOTICE} REALPATH)
    install(FILES ${file} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME ${name}.txt)
  else()
    message(WARNING "The licence of ${name} was not found. Before you distribute this wheel, "
                    "build it with -C cmake.define.${module}_NOTICE=FILE.")
  endif()
endfunction()

if(NOT WIN32 AND NOT APPLE)
  target_link_options(rwc PRIVATE LINKER:--as-needed)
  bundle(JANSSON jansson)
  bundle(PROTOBUF_C protobuf-c)
endif()
bundle_notice(JANSSON jansson libjansson-dev)
bundle_notice(PROTOBUF_C protobuf-c libprotobuf-c-dev)
bundle_notice(XXHASH xxhash libxxhash-dev)
