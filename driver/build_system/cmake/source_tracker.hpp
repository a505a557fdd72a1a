// Makes an incremental build give what a clean one gives.
//
// Ninja compares times, and knows only the inputs that were declared to it. So it misses a file that was replaced by an
// older one, a link that now leads elsewhere, a new header that shadows another, and a linker script or a generator's
// data that the project did not declare. This tracker knows all of those by content, and tells Ninja what to redo.
#pragma once

#include "driver/build_system/header_search.hpp"
#include "driver/model/observations.hpp"
#include "driver/tools/ninja_files.hpp"
#include "driver/tools/workspace.hpp"

namespace pgo {

class SourceTracker {
 public:
  // The build directory must be configured. The tracker keeps its state beside it.
  SourceTracker(fs::path build, const CompileCommands& commands, const Workspace& workspace);

  // For before and after each run of Ninja. `also_read` are files that the build was seen to read.
  // Returns the files that changed since the last call; Ninja will redo what they went into.
  Strings update(const std::set<fs::path>& also_read = {});

  // Before the `update` that follows a run. A generator that has listed a directory must see a new file there.
  void note_listings(const ReadWatch::Accesses& accesses);
  // Likewise. A change to these shows only in the next build, since one of them may change all the time.
  void note_outside_inputs(const Observations& inputs) { outside_.add(inputs); }

  // Some builds read a file of their source and write it back each time. After one run that looks like an edit, which
  // would redo every generator. If this is true, run Ninja again: a file that it writes back once more was no edit.
  bool has_possible_edits() const { return !possible_edits_.empty(); }

  // The build's inputs, as they stood at the last update.
  Observations sources() const;
  // Whether some source has the assembler read a file. No hash of its bitcode covers that file.
  bool has_assembler_includes() const { return !assembler_includers_.empty(); }

 private:
  using Dependents = std::map<std::string, Strings>;

  Dependents declared_inputs(const std::set<std::string>& built);
  Strings find_changes(const Observations& now);
  void scan_for_hidden_reads(const Dependents& dependents, const Observations& now);
  std::set<std::string> search_headers_again(const Dependents& dependents);
  void save() const;

  fs::path build_;
  const Workspace& workspace_;
  std::vector<ninja::Edge> edges_;
  Strings include_directories_;
  std::set<std::string> generated_;

  Observations sources_;
  Observations listings_;
  Observations outside_;
  bool has_other_outside_inputs_ = false;
  std::set<std::string> undeclared_;
  std::set<std::string> possible_edits_;
  std::set<std::string> assembler_includers_;
  // For each source that uses __has_include, the names that it asks for.
  std::map<std::string, Strings> probed_names_;
  HeaderSearch headers_;
};

}  // namespace pgo
