cmake_minimum_required(VERSION 3.21)
project(pgo-driver VERSION 0.2.0 LANGUAGES CXX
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
add_compile_definitions($<$<BOOL:${PGO_DRIVER_TESTS}>:_GLIBCXX_ASSERTIONS>)
# The program mostly waits for others, so more optimization would only lengthen the build.
add_compile_options($<$<CONFIG:Release>:-O1>)
# GCC 12 sees overlap and overflow in ordinary string concatenation (its bugs 105329 and 105651).
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict -Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread)
endif()

# With CMAKE_UNITY_BUILD, each directory of the target is compiled as one file. That is several times quicker.
function(group_by_directory target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${name}")
  endforeach()
  # GCC takes each included source for a header, in which private types would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

find_package(CLI11 2 REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(LibArchive REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Libraries REQUIRED IMPORTED_TARGET libelf libproc2 re2)

# The program carries these with it, so that it works wherever it is put.
set(embedded
    caches/gcov-rescue.c caches/huge-code.c caches/huge-heap.c caches/inject.cmake caches/live-counters.c
    caches/backtrace.c caches/spare-header.c caches/sub-build.cmake
    caches/swap-in.cmake caches/trainer.cmake
    caches/export/README.md caches/export/compile.sh caches/export/flags.sh caches/export/gcda.awk caches/export/pgo.cmake
    caches/export/notrack.sh
    caches/export/prepare.sh caches/export/with-profile
    caches/github/workflow.yml .github/actions/pgo-driver/action.yml
    caches/probe/CMakeLists.txt caches/probe/probe.c caches/probe/recipe.json
    docs/findings.md driver/report/report.css
    recipes/auto.json recipes/pgo.json recipes/bolt.json recipes/pgo-bolt.json recipes/cspgo-bolt.json recipes/autofdo.json
    recipes/autofdo-bolt.json recipes/tuned.json)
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
group_by_directory(pgo)
# It is generated, so the linter would not find it.
set_source_files_properties(resources.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(pgo PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(pgo PUBLIC PGO_DRIVER_VERSION="${PROJECT_VERSION}")
target_link_libraries(pgo PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto LibArchive::LibArchive
                      PkgConfig::Libraries Threads::Threads)
target_precompile_headers(pgo PUBLIC <algorithm> <chrono> <filesystem> <functional> <map> <ranges> <set> <variant>
                          <fmt/format.h>)

file(GLOB launcher_sources CONFIGURE_DEPENDS driver/launcher/*.cpp)
add_executable(pgo-launcher ${launcher_sources})
group_by_directory(pgo-launcher)
target_link_libraries(pgo-launcher PRIVATE pgo)
# It starts once for each compile, and needs none of the large libraries.
target_link_options(pgo-launcher PRIVATE LINKER:--as-needed)

file(GLOB cli_sources CONFIGURE_DEPENDS driver/cli/*.cpp)
add_executable(pgo-driver ${cli_sources})
group_by_directory(pgo-driver)
target_link_libraries(pgo-driver PRIVATE pgo CLI11::CLI11)

add_dependencies(pgo-driver pgo-launcher)

# Without the sampler, everything works but the method "steps".
find_library(ZYDIS Zydis)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND ZYDIS)
  file(GLOB sampler_sources CONFIGURE_DEPENDS driver/sampler/*.cpp)
  add_executable(pgo-sampler ${sampler_sources})
  group_by_directory(pgo-sampler)
  target_link_libraries(pgo-sampler PRIVATE pgo ${ZYDIS} Threads::Threads)
  # This one does compute: it follows the sampled program's instructions.
  target_compile_options(pgo-sampler PRIVATE $<$<CONFIG:Release>:-O2>)
  add_dependencies(pgo-driver pgo-sampler)
  install(TARGETS pgo-sampler DESTINATION libexec/pgo-driver)
else()
  message(NOTICE "pgo-sampler is not built: it needs x86-64 and Zydis 4 (Debian, Ubuntu: libzydis-dev)")
endif()

install(TARGETS pgo-driver DESTINATION bin)
install(TARGETS pgo-launcher DESTINATION libexec/pgo-driver)
install(DIRECTORY recipes caches DESTINATION share/pgo-driver USE_SOURCE_PERMISSIONS PATTERN pgo-work EXCLUDE)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(PgoDriverConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
configure_file(caches/PgoDriverConfig.cmake . COPYONLY)
install(FILES caches/PgoDriverConfig.cmake ${PROJECT_BINARY_DIR}/PgoDriverConfigVersion.cmake DESTINATION share/cmake/PgoDriver)

install(FILES docs/pgo-driver.1 DESTINATION share/man/man1)
install(FILES scripts/completion/pgo-driver.bash DESTINATION share/bash-completion/completions RENAME pgo-driver)
install(FILES scripts/completion/_pgo-driver DESTINATION share/zsh/vendor-completions)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/doc/pgo-driver)
install(DIRECTORY docs DESTINATION share/doc/pgo-driver PATTERN *.1 EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pgo-driver project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "cmake (>= 3.21), ninja-build (>= 1.10), patchelf")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-19, lld-19, llvm-19, bolt-19, libbolt-19-dev, libclang-rt-19-dev, git")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf, autofdo")
include(CPack)

if(PGO_DRIVER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
