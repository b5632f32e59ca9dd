cmake_minimum_required(VERSION 3.19)
project(lower LANGUAGES C CXX)
find_package(hvx_shuffle REQUIRED)

add_executable(lower lower.cpp)
target_compile_features(lower PRIVATE cxx_std_17)
target_link_libraries(lower PRIVATE hvx_shuffle::static)
