# Builds the worker, which runs ONNX Runtime, and adds its executable to rwc_api as data. So the
# library works wherever it is copied or linked, with no other file to install or find.

# From an archive, the linker takes only what the worker uses, and none of that needs a library.
add_library(rwc_worker_parts STATIC src/tools/runtime/data.c src/tools/runtime/message.c)
target_link_libraries(rwc_worker_parts PUBLIC rwc_base rwc_os rwc_graph m ${CMAKE_DL_LIBS})

# embed_worker(TARGET SYMBOL SOURCE...): gives TARGET a program's executable, as `const Bytes SYMBOL`.
function(embed_worker target symbol)
  add_executable(${symbol} ${ARGN})
  target_link_libraries(${symbol} PRIVATE rwc_worker_parts)
  if(NOT APPLE)
    target_link_options(${symbol} PRIVATE -s)
  endif()
  set(output ${PROJECT_BINARY_DIR}/generated/${symbol}.c)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:${symbol}> -DSYMBOL=${symbol} -DOUTPUT=${output}
            -P ${script}
    DEPENDS ${symbol} ${script}
    COMMENT "Embedding ${symbol}" VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

file(GLOB worker_sources CONFIGURE_DEPENDS src/worker/*.c)
embed_worker(rwc_api worker_executable ${worker_sources})
