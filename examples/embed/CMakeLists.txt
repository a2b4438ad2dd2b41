cmake_minimum_required(VERSION 3.18)
project(embed LANGUAGES C)

find_package(rwc 0.2 REQUIRED)

add_executable(embed embed.c)
target_link_libraries(embed PRIVATE rwc::rwc)

add_executable(embed_static embed.c)
target_link_libraries(embed_static PRIVATE rwc::static)
