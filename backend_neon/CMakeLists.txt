cmake_minimum_required(VERSION 3.26)
project(lanewise_neon C)

option(LANEWISE_WERROR "Treat warnings as errors" OFF)
set(LANEWISE_SANITIZE "" CACHE STRING "Sanitisers to build with, such as address,undefined")
set(LANEWISE_LEFT_OUT "" CACHE STRING "Kinds of vector that a build for tests can do without, such as scalar")

if(WIN32)
  message(FATAL_ERROR "lanewise-neon does not build on Windows. Lanewise runs there without it.")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(LANEWISE_SANITIZE)
  add_compile_options(-fsanitize=${LANEWISE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_link_options(-fsanitize=${LANEWISE_SANITIZE})
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(Threads REQUIRED)
add_subdirectory(csrc)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS csrc/*_params.h)
add_custom_command(
  OUTPUT _native.c
  COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/gen_ffi.py _native.c ${headers}
  DEPENDS gen_ffi.py ${headers})
# A wheel uses the stable ABI, and so serves every later Python. Free-threaded Python has none.
if(SKBUILD_SABI_COMPONENT)
  set(abi USE_SABI 3.11 WITH_SOABI)
elseif(SKBUILD)
  set(abi WITH_SOABI)
endif()
Python_add_library(_native MODULE ${abi} ${CMAKE_CURRENT_BINARY_DIR}/_native.c)
target_compile_options(_native PRIVATE -O1)
target_link_libraries(_native PRIVATE runtime ${KERNEL_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS} m)
install(TARGETS _native DESTINATION lanewise_neon)
