cmake_minimum_required(VERSION 3.21)
project(pgo-driver VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Builds CMake projects with PGO, LTO and BOLT from a recipe, and checks every step")

option(PGO_DRIVER_TESTS "Build the tests; they need GoogleTest, RapidCheck and Valijson" OFF)
option(PGO_DRIVER_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${PGO_DRIVER_WERROR}>:-Werror>)
# GCC 12 sees overlap in ordinary string concatenation (its bug 105651).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

find_package(CLI11 2 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(LibArchive REQUIRED)
find_library(LIBELF elf REQUIRED)

# The program carries these with it, so that it works wherever it is put.
set(embedded
    caches/inject.cmake caches/probe/CMakeLists.txt caches/probe/probe.c docs/findings.md
    recipes/pgo.json recipes/bolt.json recipes/pgo-bolt.json recipes/cspgo-bolt.json recipes/autofdo.json
    recipes/autofdo-bolt.json)
list(JOIN embedded "," embedded_list)
add_custom_command(
  OUTPUT resources.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_list} -DOUTPUT=resources.cpp
          -P ${PROJECT_SOURCE_DIR}/caches/embed.cmake
  DEPENDS ${embedded} caches/embed.cmake
  VERBATIM)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS driver/*.cpp stages/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/driver/(cli|launcher|sampler)/[^/]*$")
add_library(pgo STATIC ${library_sources} resources.cpp)
target_include_directories(pgo PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(pgo PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto LibArchive::LibArchive ${LIBELF})
target_precompile_headers(pgo PUBLIC <algorithm> <chrono> <filesystem> <functional> <map> <set> <variant> <fmt/core.h>)

add_executable(pgo-launcher driver/launcher/main.cpp)
target_link_libraries(pgo-launcher PRIVATE pgo)
# It starts once for each compile, and needs none of the large libraries.
target_link_options(pgo-launcher PRIVATE LINKER:--as-needed)

file(GLOB cli_sources CONFIGURE_DEPENDS driver/cli/*.cpp)
add_executable(pgo-driver ${cli_sources})
target_link_libraries(pgo-driver PRIVATE pgo CLI11::CLI11)
set_property(SOURCE driver/cli/main.cpp PROPERTY COMPILE_DEFINITIONS PGO_DRIVER_VERSION="${PROJECT_VERSION}")
add_dependencies(pgo-driver pgo-launcher)

# Without the sampler, everything works but the method "steps".
find_library(ZYDIS Zydis)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND ZYDIS)
  file(GLOB sampler_sources CONFIGURE_DEPENDS driver/sampler/*.cpp)
  add_executable(pgo-sampler ${sampler_sources})
  target_link_libraries(pgo-sampler PRIVATE pgo ${ZYDIS})
  add_dependencies(pgo-driver pgo-sampler)
  install(TARGETS pgo-sampler DESTINATION libexec/pgo-driver)
else()
  message(NOTICE "pgo-sampler is not built: it needs x86-64 and Zydis 4 (Debian, Ubuntu: libzydis-dev)")
endif()

install(TARGETS pgo-driver DESTINATION bin)
install(TARGETS pgo-launcher DESTINATION libexec/pgo-driver)
install(DIRECTORY recipes caches DESTINATION share/pgo-driver USE_SOURCE_PERMISSIONS PATTERN pgo-work EXCLUDE)

if(PGO_DRIVER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
