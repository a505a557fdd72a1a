// One release of LLVM, in one directory. Tools of different releases accept each other's files just often enough
// to hide the mistake, so no tool is ever taken from elsewhere.
#pragma once

#include "driver/findings/finding.hpp"
#include "driver/util/hash.hpp"

namespace pgo {

// Parts of a toolchain are its programs, by name, and these two libraries.
inline constexpr const char* profile_runtime = "profile runtime";
inline constexpr const char* bolt_runtime = "BOLT runtime";

// Earlier releases spell the names of static functions differently in their profiles.
inline constexpr int oldest_llvm = 18;

// Whether a toolchain request, such as "gcc-12" or a path, asks for GCC.
bool names_gcc(std::string_view spec);

// A toolchain may also be GCC, with an LLVM beside it for BOLT. Parts keep their LLVM names, and GCC's programs stand
// in for the compiler, the linker, the archiver and the profile tools.
class Toolchain {
 public:
  // `directory` holds clang, or a bin/ that does.
  static std::optional<Toolchain> at(const fs::path& directory);
  // Those in the distributions' versioned directories and on PATH, newest first.
  static std::vector<Toolchain> discover();
  // `spec` is a directory, a major version, or empty for the newest LLVM that has all of `parts`. It may instead name
  // GCC, with an optional second line that chooses the LLVM in the same way. Throws missing-tool.
  static Toolchain choose(const std::string& spec, const Strings& parts);

  const fs::path& bin() const { return bin_; }
  fs::path root() const { return bin_.parent_path(); }
  // These two are the compiler's.
  const std::string& version() const { return gcc_.empty() ? version_ : gcc_version_; }
  int major() const;
  bool is_gcc() const { return !gcc_.empty(); }
  // "LLVM 19.1.7", "GCC 12.2.0"
  std::string name() const { return (is_gcc() ? "GCC " : "LLVM ") + version(); }
  // The text for which `choose` returns this toolchain.
  std::string spec() const { return is_gcc() ? gcc_.string() + "\n" + bin_.string() : bin_.string(); }

  // The tool's path, in its real directory and under its own name. perf2bolt and clang++ act by the name that they are
  // called under, and BOLT finds its runtime from its directory.
  fs::path tool(std::string_view name) const;
  std::optional<fs::path> find(std::string_view part) const;
  // A clang configuration file (*.cfg) adds flags that no command line shows.
  bool has_configuration_file() const;
  std::string package_of(std::string_view part) const;
  // What the program says its version is.
  std::optional<std::string> version_of(std::string_view program) const;
  // Changes when the part does, or a library of this toolchain that it loads.
  std::string identity(std::string_view part, FileHashes& hashes) const;

  // An error for each part that is absent, or a single error if the release is too old.
  Findings missing(const Strings& parts) const;
  // Programs that do not start, or that are of another release than clang.
  Findings mismatched(const Strings& parts) const;

 private:
  Toolchain(fs::path bin, std::string version) : bin_(std::move(bin)), version_(std::move(version)) {}

  static Toolchain choose_gcc(const std::string& name, const std::string& llvm_spec, const Strings& parts);
  int llvm_major() const;

  fs::path bin_;
  std::string version_;
  fs::path gcc_;
  std::string gcc_version_;
};

// The first "19.1.7" in a program's answer to --version.
std::optional<std::string> version_in(std::string_view text);
std::vector<int> version_numbers(std::string_view version);

}  // namespace pgo
