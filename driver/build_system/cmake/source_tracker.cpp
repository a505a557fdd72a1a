#include "driver/build_system/cmake/source_tracker.hpp"

#include <algorithm>
#include <utility>

namespace pgo {
namespace {

fs::path state_file(const fs::path& build) { return build.parent_path() / "sources.json"; }

std::set<std::string> as_set(const Strings& list) { return {list.begin(), list.end()}; }
Strings as_list(const std::set<std::string>& set) { return {set.begin(), set.end()}; }

bool is_system_header(const std::string& file) {
  return file.starts_with("/usr/include/") || file.starts_with("/usr/lib/");
}

// The "x/y.h" of each __has_include(<x/y.h>).
Strings names_probed_in(std::string_view text) {
  constexpr std::string_view mark = "__has_include";
  Strings names;
  for (size_t at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) {
    const std::string_view name = trim(between(text.substr(at, 300), "(", ")"));
    if (name.size() > 2 && (name[0] == '<' || name[0] == '"'))
      add_once(names, std::string(name.substr(1, name.size() - 2)));
  }
  return names;
}

}  // namespace

SourceTracker::SourceTracker(fs::path build, const CompileCommands& commands, const Workspace& workspace)
    : build_(std::move(build)),
      workspace_(workspace),
      edges_(ninja::read_edges(build_)),
      include_directories_(include_directories_of(commands)) {
  for (const auto& edge : edges_) {
    // CMake also declares a phony edge without inputs for a source that may go missing.
    if (!edge.is_phony() || !edge.inputs.empty()) generated_.insert(edge.outputs.begin(), edge.outputs.end());
  }
  const Json state = load_json(state_file(build_));
  // Without saved state, the inputs of the objects are unknown, so everything is rebuilt.
  if (state.is_null()) ninja::forget_outputs(build_, ninja::built_outputs(build_));
  sources_ = Observations::from_json(state["sources"]);
  listings_ = Observations::from_json(state["listings"]);
  outside_ = Observations::from_json(state["outside"]);
  has_other_outside_inputs_ = !outside_.changed(workspace_.hashes).empty();
  if (has_other_outside_inputs_) outside_ = {};
  undeclared_ = as_set(state["undeclared"].texts());
  possible_edits_ = as_set(state["possible_edits"].texts());
  assembler_includers_ = as_set(state["assembler_includers"].texts());
  for (const auto& file : state["probed_names"].keys()) probed_names_[file] = state["probed_names"][file].texts();
  headers_ = HeaderSearch::load(build_);
}

// Each file that is not itself an output, with the outputs that were built from it.
SourceTracker::Dependents SourceTracker::declared_inputs(const std::set<std::string>& built) {
  Dependents dependents = built.empty() ? Dependents{} : ninja::read_dependents(workspace_.runner, build_);
  for (const auto& edge : edges_) {
    if (edge.is_phony() || !built.contains(edge.outputs.at(0))) continue;
    for (const auto& input : edge.inputs) {
      if (!generated_.contains(input)) append(dependents[input], edge.outputs);
    }
  }
  return dependents;
}

Strings SourceTracker::find_changes(const Observations& now) {
  const int64_t last_update = change_time(state_file(build_));
  const std::set<std::string> to_settle = std::exchange(possible_edits_, {});
  Strings changed;
  for (const auto& [file, hash] : now.files()) {
    if (const auto before = sources_.files().find(file); before != sources_.files().end()) {
      // A possible edit that the build did not write again was a real one.
      if (before->second != hash || (to_settle.contains(file) && change_time(file) <= last_update))
        changed.push_back(file);
      continue;
    }
    // A file that is new to the tracker was read some time after the last update, perhaps before its last change.
    if (change_time(file) < last_update || is_within(file, build_)) continue;
    if (undeclared_.contains(file))
      possible_edits_.insert(file);
    else
      changed.push_back(file);
  }
  return changed;
}

void SourceTracker::scan_for_hidden_reads(const Dependents& dependents, const Observations& now) {
  for (const auto& [file, hash] : now.files()) {
    const auto before = sources_.files().find(file);
    if (before != sources_.files().end() && before->second == hash) continue;
    assembler_includers_.erase(file);
    probed_names_.erase(file);
    if (!dependents.contains(file) || is_system_header(file) || !is_file(file) || file.ends_with(".a") ||
        contains(file, ".so"))
      continue;
    const std::string text = read_file(file);
    if (has_assembler_include(file, text)) assembler_includers_.insert(file);
    if (Strings names = names_probed_in(text); !names.empty()) probed_names_[file] = std::move(names);
  }
}

// Returns the headers that may shadow one in use.
std::set<std::string> SourceTracker::search_headers_again(const Dependents& dependents) {
  Strings read;
  Strings probed;
  for (const auto& [file, outputs] : dependents) read.push_back(file);
  for (const auto& [file, names] : probed_names_) append(probed, names);
  std::set<std::string> fresh = as_set(headers_.find_new());
  headers_ = HeaderSearch(include_directories_, read, probed);
  // The last search did not know the headers of what has been compiled since, perhaps by a build that failed.
  for (const auto& header : headers_.arrived_since(change_time(state_file(build_)))) {
    if (!dependents.contains(header) && !is_within(header, build_)) fresh.insert(header);
  }
  return fresh;
}

void SourceTracker::note_listings(const ReadWatch::Accesses& accesses) {
  std::set<fs::path> data = accesses.read;
  std::erase_if(data, is_source_or_header);
  listings_.add_names_beside(data, accesses.listed, workspace_.hashes);
  listings_.add_names_like(data, accesses.listed, workspace_.hashes);
}

Observations SourceTracker::sources() const {
  Observations all = sources_;
  all.add(listings_);
  all.add(outside_);
  return all;
}

Strings SourceTracker::update(const std::set<fs::path>& also_read) {
  const Dependents dependents = declared_inputs(ninja::built_outputs(build_));
  undeclared_.insert(also_read.begin(), also_read.end());
  std::erase_if(undeclared_, [&](const auto& file) { return dependents.contains(file) || generated_.contains(file); });

  Observations now;
  for (const auto& [file, outputs] : dependents) {
    if (!generated_.contains(file)) now.add(Observations::Kind::file, file, workspace_.hashes);
  }
  for (const auto& file : undeclared_) now.add(Observations::Kind::file, file, workspace_.hashes);
  Strings changed = find_changes(now);
  scan_for_hidden_reads(dependents, now);

  std::set<std::string> to_redo;
  const auto redo_dependents_of = [&](const std::string& file) {
    if (const auto entry = dependents.find(file); entry != dependents.end())
      to_redo.insert(entry->second.begin(), entry->second.end());
  };
  for (const auto& file : changed) redo_dependents_of(file);
  const bool has_other_names = !listings_.changed(workspace_.hashes).empty();
  if (has_other_names) listings_ = {};
  const auto is_undeclared = [&](const std::string& file) { return undeclared_.contains(file); };
  if (std::exchange(has_other_outside_inputs_, false) || has_other_names ||
      std::ranges::any_of(changed, is_undeclared)) {
    // All steps but plain compiles may read a file without telling Ninja.
    for (const auto& edge : edges_) {
      if (!edge.compiles_c_family()) to_redo.insert(edge.outputs.begin(), edge.outputs.end());
    }
    for (const auto& file : assembler_includers_) redo_dependents_of(file);
  }

  for (const auto& header : search_headers_again(dependents)) {
    changed.push_back(header);
    const auto has_its_name = [name = fs::path(header).filename()](const fs::path& other) {
      return other.filename() == name;
    };
    for (const auto& [file, outputs] : dependents) {
      const auto probed = probed_names_.find(file);
      if (has_its_name(file) || (probed != probed_names_.end() && std::ranges::any_of(probed->second, has_its_name)))
        redo_dependents_of(file);
    }
  }
  ninja::forget_outputs(build_, to_redo);

  sources_ = std::move(now);
  save();
  return changed;
}

void SourceTracker::save() const {
  headers_.save(build_);
  write_file(state_file(build_), Json::object({{"sources", sources_.to_json()},
                                               {"listings", listings_.to_json()},
                                               {"outside", outside_.to_json()},
                                               {"undeclared", as_list(undeclared_)},
                                               {"possible_edits", as_list(possible_edits_)},
                                               {"assembler_includers", as_list(assembler_includers_)},
                                               {"probed_names", probed_names_}})
                                     .dump());
}

}  // namespace pgo
