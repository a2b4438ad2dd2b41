# A script that writes OUTPUT, the C file behind src/check/shipped.h. LIST is a file that holds the
# paths of the rule files, relative to ROOT.
cmake_minimum_required(VERSION 3.18)

file(READ ${LIST} paths)
string(STRIP "${paths}" paths)
list(SORT paths)

set(texts "")
set(files "")
set(packs "")
set(index 0)
foreach(path IN LISTS paths)
  file(READ ${ROOT}/${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND texts "static const unsigned char text${index}[] = {${bytes}0};\n")
  string(APPEND files
         "    {\"${path}\", {(const char *)text${index}, sizeof text${index} - 1}},\n")
  string(REGEX MATCH "^[^/]+/([^/]+)" root "${path}")
  string(REGEX REPLACE "\\.rw$" "" name "${CMAKE_MATCH_1}")
  list(APPEND packs "    {\"${name}\", \"${root}\"},\n")
  math(EXPR index "${index} + 1")
endforeach()
list(REMOVE_DUPLICATES packs)
list(SORT packs)
list(JOIN packs "" packs)

file(WRITE ${OUTPUT} "#include \"check/shipped.h\"\n\n${texts}
const ShippedFile shipped_files[] = {\n${files}    {0},\n};
const ShippedPack shipped_packs[] = {\n${packs}    {0},\n};\n")
