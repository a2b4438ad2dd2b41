# Generates the lexer, the parser and the text of the shipped packs.
set(grammar_dir ${PROJECT_BINARY_DIR}/generated/grammar)
file(MAKE_DIRECTORY ${grammar_dir})

add_custom_command(
  OUTPUT ${grammar_dir}/lexer.c
  COMMAND ${RE2C_EXECUTABLE} --no-generation-date -o ${grammar_dir}/lexer.c
          ${PROJECT_SOURCE_DIR}/grammar/lexer.re
  DEPENDS ${PROJECT_SOURCE_DIR}/grammar/lexer.re
  COMMENT "Generating the lexer"
  VERBATIM)

# lemon leaves an unchanged header alone, which would make it look stale for ever.
add_custom_command(
  OUTPUT ${grammar_dir}/parser.c ${grammar_dir}/parser.h
  COMMAND ${LEMON_EXECUTABLE} -q -d${grammar_dir} ${PROJECT_SOURCE_DIR}/grammar/parser.y
  COMMAND ${CMAKE_COMMAND} -E touch ${grammar_dir}/parser.h
  DEPENDS ${PROJECT_SOURCE_DIR}/grammar/parser.y
  COMMENT "Generating the parser"
  VERBATIM)
set_source_files_properties(${grammar_dir}/parser.c PROPERTIES
  COMPILE_OPTIONS "-Wno-unused-parameter;-Wno-unused-variable"
  COMPILE_DEFINITIONS NDEBUG)

# The list is a file of its own so that removing a rule file also embeds the packs again.
file(GLOB_RECURSE shipped_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/stdrules/*.rw ${PROJECT_SOURCE_DIR}/rules.d/*.rw)
list(FILTER shipped_files EXCLUDE REGEX "/\\.")
file(CONFIGURE OUTPUT ${grammar_dir}/shipped.list CONTENT "${shipped_files}")
list(TRANSFORM shipped_files PREPEND ${PROJECT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT ${grammar_dir}/shipped.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DLIST=${grammar_dir}/shipped.list
          -DOUTPUT=${grammar_dir}/shipped.c -P ${CMAKE_CURRENT_LIST_DIR}/EmbedPacks.cmake
  DEPENDS ${shipped_files} ${grammar_dir}/shipped.list ${CMAKE_CURRENT_LIST_DIR}/EmbedPacks.cmake
  COMMENT "Embedding the shipped packs"
  VERBATIM)

target_sources(rwc_syntax PRIVATE ${grammar_dir}/lexer.c ${grammar_dir}/parser.c ${grammar_dir}/parser.h)
target_include_directories(rwc_syntax PRIVATE ${PROJECT_BINARY_DIR}/generated)
# The language server reads tokens, whose kinds the parser's header numbers.
target_include_directories(rwc_tools PRIVATE ${PROJECT_BINARY_DIR}/generated)
add_dependencies(rwc_tools rwc_syntax)
target_sources(rwc_check PRIVATE ${grammar_dir}/shipped.c)
