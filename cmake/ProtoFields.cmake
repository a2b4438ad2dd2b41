# A script that writes OUTPUT, a header with the tag of every field in PROTO. The field `op_type` of
# NodeProto is PB_NODE_OP_TYPE. A list of numbers has the tag of one item.
cmake_minimum_required(VERSION 3.18)

file(READ ${PROTO} text)
string(REGEX REPLACE "//[^\n]*" "" text "${text}")
string(REGEX MATCHALL "enum [A-Za-z]+" enums "${text}")
set(word "[A-Za-z0-9_]+")
string(REGEX MATCHALL "${word} ${word} {|}|${word} ${word} = [0-9]+" statements "${text}")

set(prefix PB)
set(outer_prefixes "")
set(tags "")
foreach(statement IN LISTS statements)
  if(statement STREQUAL "}")
    list(POP_BACK outer_prefixes prefix)
  elseif(statement MATCHES "^message (.*) {")
    list(APPEND outer_prefixes ${prefix})
    string(REGEX REPLACE "Proto$" "" name ${CMAKE_MATCH_1})
    string(REGEX REPLACE "([A-Z])" "_\\1" name ${name})
    string(APPEND prefix ${name})
  elseif(statement MATCHES "{")
    list(APPEND outer_prefixes ${prefix})
  elseif(statement MATCHES "^(.*) (.*) = (.*)")
    set(type ${CMAKE_MATCH_1})
    set(number ${CMAKE_MATCH_3})
    string(TOUPPER ${prefix}_${CMAKE_MATCH_2} name)
    if(type MATCHES "^([su]?int(32|64)|bool)$" OR "enum ${type}" IN_LIST enums)
      set(encoding VARINT)
    elseif(type MATCHES "^(float|s?fixed32)$")
      set(encoding FIXED32)
    elseif(type MATCHES "^(double|s?fixed64)$")
      set(encoding FIXED64)
    else()
      set(encoding BYTES)
    endif()
    string(APPEND tags "    ${name} = TAG(${number}, WIRE_${encoding}),\n")
  endif()
endforeach()

file(WRITE ${OUTPUT} "/* Generated from grammar/onnx.proto by cmake/ProtoFields.cmake. */
#ifndef RWC_PROTO_FIELDS_H
#define RWC_PROTO_FIELDS_H

#include \"onnx/wire.h\"

enum {
${tags}};

#endif
")
