# Tests an installed package: the example, and every function through the shared library.
cmake_minimum_required(VERSION 3.19)
project(tests LANGUAGES C CXX)
find_package(hvx_shuffle REQUIRED)

add_compile_options(-Wall -Wextra -Wpedantic -Werror)
add_subdirectory(../example example)
add_executable(api api.c)
target_link_libraries(api PRIVATE hvx_shuffle::shared)
