# A script that writes OUTPUT, a C file in which `const Bytes SYMBOL` holds the file INPUT.
cmake_minimum_required(VERSION 3.18)

# Compilers read a long string much sooner than a long list of numbers.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
file(WRITE ${OUTPUT} "#include \"base/text.h\"\n\nstatic const char bytes[] = \"${bytes}\";
const Bytes ${SYMBOL} = {bytes, sizeof bytes - 1};\n")
