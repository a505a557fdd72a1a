// One release of LLVM, in one directory. Tools of different releases accept each other's files just often enough
// to hide the mistake, so no tool is ever taken from elsewhere.
#pragma once

#include "driver/findings/finding.hpp"
#include "driver/util/hash.hpp"

namespace pgo {

// Parts of a toolchain are its programs, by name, and these two libraries.
inline constexpr const char* profile_runtime = "profile runtime";
inline constexpr const char* bolt_runtime = "BOLT runtime";

// Earlier releases name static functions otherwise in their profiles.
inline constexpr int oldest_llvm = 18;

// Whether a wish for a toolchain, such as "gcc-12" or a path, asks for GCC.
bool names_gcc(std::string_view wish);

// It may also be GCC, with an LLVM beside it for BOLT. Parts keep their LLVM names, and GCC's programs stand in for the
// compiler, the linker, the archiver and the profile tools.
class Toolchain {
 public:
  // `directory` holds clang, or a bin/ that does.
  static std::optional<Toolchain> at(const fs::path& directory);
  // Those in the distributions' versioned directories and on PATH, newest first.
  static std::vector<Toolchain> discover();
  // `wish` is a directory, a major version, or empty for the newest that has all of `parts`. Or it names GCC, perhaps
  // with such a wish on a second line. Throws missing-tool.
  static Toolchain choose(const std::string& wish, const Strings& parts);

  const fs::path& bin() const { return bin_; }
  fs::path root() const { return bin_.parent_path(); }
  // These two are the compiler's.
  const std::string& version() const { return gcc_.empty() ? version_ : gcc_version_; }
  int major() const;
  bool is_gcc() const { return !gcc_.empty(); }
  // "LLVM 19.1.7", "GCC 12.2.0"
  std::string name() const { return (is_gcc() ? "GCC " : "LLVM ") + version(); }
  // For which `choose` gives this toolchain.
  std::string wish() const { return is_gcc() ? gcc_.string() + "\n" + bin_.string() : bin_.string(); }

  // In its real directory and under its own name: perf2bolt and clang++ go by the name, BOLT by the directory.
  fs::path tool(std::string_view name) const;
  std::optional<fs::path> find(std::string_view part) const;
  // Such a file adds flags that no command shows.
  bool has_configuration_file() const;
  std::string package_of(std::string_view part) const;
  // What the program says its version is.
  std::optional<std::string> version_of(std::string_view program) const;
  // Changes when the part does, or a library of this toolchain that it loads.
  std::string identity(std::string_view part, FileHashes& hashes) const;

  // Also if the release is too old, since none of its parts will then do.
  Findings missing(const Strings& parts) const;
  // Programs that do not start, or that are of another release than clang.
  Findings mismatched(const Strings& parts) const;

 private:
  Toolchain(fs::path bin, std::string version) : bin_(std::move(bin)), version_(std::move(version)) {}

  static Toolchain choose_gcc(const std::string& name, const std::string& llvm_wish, const Strings& parts);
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
