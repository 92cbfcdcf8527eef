# Builds samples/classify.c on an installed aclengine, as C and as C++.
cmake_minimum_required(VERSION 3.13)
project(classify C CXX)

find_package(aclengine 1000 QUIET)
if(aclengine_FOUND)
  message(FATAL_ERROR "aclengine ${aclengine_VERSION} passed for version 1000")
endif()
find_package(aclengine 0.1 REQUIRED)

add_compile_options(-Wall -Wextra -Wpedantic -Werror)
configure_file(../../samples/classify.c classify.cpp COPYONLY)
add_executable(classify-c ../../samples/classify.c)
add_executable(classify-c++ ${CMAKE_CURRENT_BINARY_DIR}/classify.cpp)
target_link_libraries(classify-c PRIVATE aclengine::aclengine)
target_link_libraries(classify-c++ PRIVATE aclengine::aclengine)
