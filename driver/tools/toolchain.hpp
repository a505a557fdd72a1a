// One release of LLVM, in one directory. Tools of different releases accept each other's files just often enough
// to hide the mistake, so no tool is ever taken from elsewhere.
#pragma once

#include "driver/findings/finding.hpp"
#include "driver/util/hash.hpp"

namespace pgo {

// Parts of a toolchain are its programs, by name, and these two libraries.
inline constexpr const char* profile_runtime = "profile runtime";
inline constexpr const char* bolt_runtime = "BOLT runtime";

class Toolchain {
 public:
  // `directory` holds clang, or a bin/ that does.
  static std::optional<Toolchain> at(const fs::path& directory);
  // Those in the distributions' versioned directories and on PATH, newest first.
  static std::vector<Toolchain> discover();
  // `wish` is a directory, a major version, or empty for the newest that has all of `parts`. Throws missing-tool.
  static Toolchain choose(const std::string& wish, const Strings& parts);

  const fs::path& bin() const { return bin_; }
  fs::path root() const { return bin_.parent_path(); }
  const std::string& version() const { return version_; }
  int major() const;

  // In its real directory and under its own name: perf2bolt and clang++ go by the name, BOLT by the directory.
  fs::path tool(std::string_view name) const { return bin_ / name; }
  std::optional<fs::path> find(std::string_view part) const;
  // Such a file adds flags that no command shows.
  bool has_configuration_file() const;
  std::string package_of(std::string_view part) const;
  // What the program says its version is.
  std::optional<std::string> version_of(std::string_view program) const;
  // Changes when the part does, or a library of this toolchain that it loads.
  std::string identity(std::string_view part, FileHashes& hashes) const;

  Findings missing(const Strings& parts) const;
  // Programs that do not start, or that are of another release than clang.
  Findings mismatched(const Strings& parts) const;

 private:
  Toolchain(fs::path bin, std::string version) : bin_(std::move(bin)), version_(std::move(version)) {}

  fs::path bin_;
  std::string version_;
};

// The first "19.1.7" in a program's answer to --version.
std::optional<std::string> version_in(std::string_view text);
std::vector<int> version_numbers(std::string_view version);

}  // namespace pgo
