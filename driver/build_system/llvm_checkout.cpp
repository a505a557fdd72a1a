#include "driver/build_system/llvm_checkout.hpp"

#include <algorithm>

#include "driver/tools/toolchain.hpp"
#include "driver/util/process.hpp"

namespace pgo {
namespace {

constexpr int newest_tested_llvm = 22;
constexpr int first_to_need_new_cmake = 24;
constexpr const char* new_cmake = "3.31";
constexpr const char* how_to_get_a_release =
    "Check out a release: git clone --depth 1 --branch llvmorg-22.1.8 https://github.com/llvm/llvm-project.git";

// LLVM 19 moved the version from CMakeLists.txt into a file of its own.
std::optional<int> major_of(const fs::path& source) {
  for (const fs::path& file : {source / "../cmake/Modules/LLVMVersion.cmake", source / "CMakeLists.txt"}) {
    const std::string text = read_if_exists(file);
    if (const auto major = parse_integer<int>(trim(between(text, "set(LLVM_VERSION_MAJOR", ")")))) return major;
  }
  return std::nullopt;
}

Findings check_cmake(const fs::path& source, int major) {
  const std::string text = read_file(source / "CMakeLists.txt");
  std::string needed = version_in(between(text, "cmake_minimum_required(", ")")).value_or("0");
  if (major >= first_to_need_new_cmake && version_numbers(needed) < version_numbers(new_cmake)) needed = new_cmake;
  const std::string installed = version_in(query_program({"cmake", "--version"}).value_or("")).value_or(needed);
  if (version_numbers(installed) >= version_numbers(needed)) return {};
  return {error(codes::missing_tool, fmt::format("LLVM {} needs CMake {}, and this is {}", major, needed, installed),
                fmt::format("Put a newer CMake first on PATH. Or else: {}", how_to_get_a_release))};
}

bool has_header(const std::string& name) {
  const std::string prefixes = environment_value("CMAKE_PREFIX_PATH").value_or("") + ":/usr:/usr/local";
  return std::ranges::any_of(split(prefixes, ':'),
                             [&](const fs::path& prefix) { return is_file(prefix / "include" / name); });
}

}  // namespace

Findings check_llvm_checkout(const fs::path& source, const Strings& defined) {
  const std::optional<int> major = major_of(source);
  if (!major)
    return {error(codes::missing_input, source.string() + " is not the llvm directory of an llvm-project",
                  how_to_get_a_release)};
  if (*major < oldest_llvm) {
    return {error(
        codes::missing_tool,
        fmt::format("the checkout is of LLVM {}, and the oldest that pgo-driver supports is {}", *major, oldest_llvm),
        how_to_get_a_release)};
  }
  Findings findings = check_cmake(source, *major);
  if (*major > newest_tested_llvm) {
    findings.push_back(note(
        codes::mismatched_tools,
        fmt::format("the checkout is of LLVM {}, and pgo-driver has been tested up to {}", *major, newest_tested_llvm),
        "Its tools are rehearsed as soon as they are built."));
  }
  if (!find_program("python3") && !has(defined, "Python3_EXECUTABLE"))
    findings.push_back(error(codes::missing_tool, "LLVM's build needs Python, and python3 is not on PATH",
                             "Install it (Debian, Ubuntu: apt install python3)."));
  for (const auto& [header, variable, package] :
       {std::tuple{"zlib.h", "LLVM_ENABLE_ZLIB", "zlib1g-dev"}, {"zstd.h", "LLVM_ENABLE_ZSTD", "libzstd-dev"}}) {
    if (has_header(header) || has(defined, variable)) continue;
    findings.push_back(error(
        codes::missing_tool,
        fmt::format("{} was not found, so the toolchain could not read compressed debug information or profiles",
                    header),
        fmt::format("Install it (Debian, Ubuntu: apt install {}), or set {} in project.defines.", package, variable)));
  }
  return findings;
}

}  // namespace pgo
