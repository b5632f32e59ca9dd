cmake_minimum_required(VERSION 3.19)
project(example LANGUAGES C)
find_package(hvx_shuffle 0.1 REQUIRED)

# Functions that are generated as the project builds, for Hexagon or for this machine.
hvx_shuffle_add_function(rgb_to_bgra CONVERSION "r g b -> b g r 255" OPTIONS --strided)
hvx_shuffle_add_function(to_planes PATTERN "p c -> c p, c=4")
add_library(prepare prepare.c)
target_link_libraries(prepare PRIVATE rgb_to_bgra to_planes)

# A compiler that calls the library.
if(NOT CMAKE_CROSSCOMPILING)
  enable_language(CXX)
  add_executable(lower lower.cpp)
  target_compile_features(lower PRIVATE cxx_std_17)
  target_link_libraries(lower PRIVATE hvx_shuffle::static)
endif()
