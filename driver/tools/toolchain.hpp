// A compiler with the tools that go with it, and one release of LLVM in one directory. Tools of different releases
// accept each other's files just often enough to hide the mistake, so no tool is ever taken from elsewhere.
#pragma once

#include "driver/findings/finding.hpp"
#include "driver/util/hash.hpp"

namespace pgo {

// What a stage can ask of a toolchain: these, which each compiler fills in its own way, and LLVM's programs by name.
namespace parts {
inline constexpr const char* cc = "C compiler";
inline constexpr const char* cxx = "C++ compiler";
inline constexpr const char* linker = "linker";
inline constexpr const char* archiver = "archiver";
inline constexpr const char* indexer = "archive indexer";
inline constexpr const char* profile_tool = "profile tool";
inline constexpr const char* profile_runtime = "profile runtime";
inline constexpr const char* bolt_runtime = "BOLT runtime";
}  // namespace parts

// Earlier releases spell the names of static functions differently in their profiles.
inline constexpr int oldest_llvm = 18;

enum class CompilerKind : uint8_t { clang, gcc };
// "clang", "gcc"
std::string to_string(CompilerKind kind);
// Of the toolchain: "LLVM", "GCC".
std::string title_of(CompilerKind kind);
CompilerKind compiler_named(std::string_view name);

// What a recipe or the command line asks for.
struct ToolchainRequest {
  std::string gcc = {};   // its name or its path; empty for clang
  std::string llvm = {};  // a directory or a major version; empty for the newest that has all that is needed

  // From one word, such as "19", "gcc-12" or a path.
  static ToolchainRequest parse(const std::string& word);
  // For a command such as "cc" or "ccache g++-13".
  static ToolchainRequest of_default_compiler(const std::string& command);
  // With what `other` says in place of the same here.
  ToolchainRequest overridden_by(const ToolchainRequest& other) const;
  CompilerKind compiler() const { return gcc.empty() ? CompilerKind::clang : CompilerKind::gcc; }
};

class Toolchain {
 public:
  // `directory` holds clang, or a bin/ that does.
  static std::optional<Toolchain> at(const fs::path& directory);
  // Those in the distributions' versioned directories and on PATH, newest first.
  static std::vector<Toolchain> discover();
  // Throws missing-tool.
  static Toolchain choose(const ToolchainRequest& request, const Strings& parts);
  // The request for which `choose` returns this toolchain.
  ToolchainRequest request() const { return {gcc_, bin_}; }

  CompilerKind compiler() const { return request().compiler(); }
  const std::string& version() const { return gcc_.empty() ? version_ : gcc_version_; }
  int major() const;
  // "LLVM 19.1.7", "GCC 12.2.0"
  std::string name() const { return title_of(compiler()) + " " + version(); }
  // Where the compiler is installed.
  fs::path home() const { return cc().parent_path().parent_path(); }
  // The word by which a recipe would name it.
  fs::path location() const { return gcc_.empty() ? root() : gcc_; }
  fs::path cc() const { return path_of(parts::cc); }
  fs::path cxx() const { return path_of(parts::cxx); }
  fs::path linker() const { return path_of(parts::linker); }
  fs::path archiver() const { return path_of(parts::archiver); }
  // Empty for a compiler whose profiles the driver reads by itself.
  fs::path profile_tool() const { return path_of(parts::profile_tool); }

  // These three are LLVM's, whichever the compiler.
  const fs::path& bin() const { return bin_; }
  fs::path root() const { return bin_.parent_path(); }
  // The tool's path, in its real directory and under its own name. perf2bolt acts by the name that it is called under,
  // and BOLT finds its runtime from its directory.
  fs::path tool(std::string_view name) const { return bin_ / name; }

  std::optional<fs::path> find(std::string_view part) const;
  // A clang configuration file (*.cfg) adds flags that no command line shows.
  bool has_configuration_file() const;
  std::string package_of(std::string_view part) const;
  // Changes when the part does, or a library of this toolchain that it loads.
  std::string identity(std::string_view part, FileHashes& hashes) const;

  // An error for each part that is absent, or a single error if the release is too old.
  Findings missing(const Strings& parts) const;
  // Programs that do not start, or that are of another release than clang.
  Findings mismatched(const Strings& parts) const;

 private:
  Toolchain(fs::path bin, std::string version) : bin_(std::move(bin)), version_(std::move(version)) {}

  static Toolchain choose_llvm(const std::string& spec, const Strings& parts);
  bool comes_with_gcc(std::string_view part) const;
  fs::path path_of(std::string_view part) const;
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
