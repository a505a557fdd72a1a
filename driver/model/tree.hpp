// A tree of binaries that workloads can run: a build directory, its rewritten mirror, or an installation.
#pragma once

#include "driver/model/json_mapping.hpp"
#include "driver/model/optimization.hpp"
#include "driver/recipe/document.hpp"
#include "driver/tools/build_files.hpp"

namespace pgo {

struct Binary {
  std::string target;
  fs::path file;
  bool executable = true;
  bool optimized = true;
  // A trainer is not part of the product. It only runs the libraries that are.
  bool is_trainer = false;
};

// How the project's own tests are run.
struct TestSuite {
  Strings command = {};  // empty if it has none
  // It takes ctest's options for choosing tests.
  bool takes_filters = false;
  // In a rewritten tree it runs that tree's files, and not those that were linked.
  bool follows_mirror = true;
};

inline TestSuite ctest_suite() {
  return {.command = {"ctest", "--output-on-failure", "--no-tests=error"}, .takes_filters = true};
}

// The build that a tree came from. A rewritten tree keeps that of its input.
struct TreeOrigin {
  fs::path build_directory;
  Strings targets = {};   // as they were given to the build system
  fs::path profile = {};  // the one that it was compiled with, if any
  // The list of the functions that its training ran, if it had one.
  fs::path trained_functions = {};
  // As that profile has them.
  std::map<std::string, uint64_t> case_weights = {};
  // Of an instrumented build: where a process writes its counts if it has lost its environment.
  fs::path stray_profiles = {};
  bool has_install_rules = false;
  // What the install rules read, apart from the files that targets make.
  Paths install_inputs = {};
  // The prefix that it was configured for.
  fs::path install_prefix = {};
  // Most of its debug information is in .dwo files beside the objects.
  bool splits_dwarf = false;
  // The recipe allowed its programs to be linked in another way than the project would.
  bool is_relinked_on_purpose = false;
  // The static libraries that are the product. Their code runs inside the trainers.
  Paths static_libraries = {};
  Optimization optimization = {};
  SystemKind system = {};
  // The build system's commands, and the variables that they need.
  Strings install_command = {};
  TestSuite tests = {};
  std::map<std::string, std::string> environment = {};
  // Where they run, from the top of the tree.
  fs::path site = {};
  // If the build had a copy of the source: its top, and the source directory in it.
  fs::path source_copy = {};
  fs::path compiled_source = {};
  // Of a rewritten tree: the functions whose jumps BOLT could not follow.
  Strings opaque_functions = {};
  // The flags by which it runs only on some processors.
  Strings processor_flags = {};
  // The driver chose counters that are not atomic, so a training must check that nothing shares them.
  bool expects_one_thread = false;
  // Changes with what a watch on reads cannot see: which files the build has made, and what its links lead to.
  std::string outline = {};
};

struct Tree {
  fs::path directory;
  fs::path source;
  std::vector<Binary> binaries;
  Strings emulator = {};
  // Changes when anything does that a later stage could read there: binaries, test programs, test lists and data.
  std::string digest = {};
  TreeOrigin origin = {};

  // What ${build} means.
  fs::path site() const { return resolve(directory, origin.site); }
  const fs::path& compiled_source() const { return origin.source_copy.empty() ? source : origin.compiled_source; }
  // What ${binary} (no target) or ${binary:TARGET} means; null if nothing, or more than one thing.
  const Binary* find(std::string_view target) const;
  // Throws invalid-recipe, pointing at `where`.
  const Binary& select(std::string_view target, const Location& where = {}) const;
  std::vector<Binary> optimized() const;
  // The same layout in another directory.
  Tree moved_to(const fs::path& other) const;
};

// "gcc" or "clang". A build that got no flags had the project's own compiler, and only its files can tell which that
// was.
std::string compiler_of(const Tree& tree);

// By the name of the stage that made each.
using Trees = std::map<std::string, Tree>;

}  // namespace pgo
