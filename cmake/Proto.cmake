# Generates the protobuf-c descriptors and the field tags of the model format, as part of rwc_onnx.
set(proto_folder ${PROJECT_BINARY_DIR}/generated/proto)
set(proto_outputs ${proto_folder}/onnx.pb-c.c ${proto_folder}/onnx.pb-c.h)
file(MAKE_DIRECTORY ${proto_folder})
add_custom_command(
  OUTPUT ${proto_outputs}
  COMMAND ${PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR}/grammar --c_out=${proto_folder} onnx.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/grammar/onnx.proto
  VERBATIM)
add_custom_command(
  OUTPUT ${proto_folder}/fields.h
  COMMAND ${CMAKE_COMMAND} -DPROTO=${PROJECT_SOURCE_DIR}/grammar/onnx.proto
          -DOUTPUT=${proto_folder}/fields.h -P ${CMAKE_CURRENT_LIST_DIR}/ProtoFields.cmake
  DEPENDS ${PROJECT_SOURCE_DIR}/grammar/onnx.proto ${CMAKE_CURRENT_LIST_DIR}/ProtoFields.cmake
  COMMENT "Generating the field tags"
  VERBATIM)

target_sources(rwc_onnx PRIVATE ${proto_outputs} ${proto_folder}/fields.h)
target_include_directories(rwc_onnx PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_include_directories(rwc_onnx SYSTEM PRIVATE ${proto_folder})
target_link_libraries(rwc_onnx PUBLIC PkgConfig::PROTOBUF_C)
