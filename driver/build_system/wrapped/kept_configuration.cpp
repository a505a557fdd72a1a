#include "driver/build_system/wrapped/kept_configuration.hpp"

#include "driver/build_system/contents.hpp"
#include "driver/build_system/launcher.hpp"

namespace pgo {
namespace {

// With its time, so that no build system takes it for new.
void copy_entry(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  if (fs::is_directory(fs::symlink_status(from))) {
    fs::create_directories(to);
    return;
  }
  fs::remove(to);
  fs::copy(from, to, fs::copy_options::copy_symlinks);
  if (!fs::is_symlink(from)) fs::last_write_time(to, fs::last_write_time(from));
}

// False if the file is not text, and may hold the path's length or its checksum too.
bool replace_path_in(const fs::path& file, const std::string& from, const std::string& to) {
  const bool is_link = fs::is_symlink(file);
  if (!is_link && !is_file(file)) return true;
  std::string text = is_link ? fs::read_symlink(file).string() : read_file(file);
  // Autoconf cuts a long value into lines for the sake of old awks, also in the middle of a path.
  if (file.filename() == "config.status") text = replace_all(text, "\"\\\n\"", "");
  if (!contains(text, from)) return true;
  if (is_link || contains(text, {"\0", 1})) return false;
  const auto time = fs::last_write_time(file);
  const fs::perms permissions = fs::status(file).permissions();
  write_file(file, replace_all(text, from, to));
  fs::permissions(file, permissions);
  fs::last_write_time(file, time);
  return true;
}

bool copy_to_another_stage(const fs::path& kept, const fs::path& to) {
  const fs::path files = kept / "files";
  fs::create_directories(to / "files");
  for (const auto& entry : fs::recursive_directory_iterator(files)) {
    const fs::path copy = to / entry.path().lexically_relative(kept);
    copy_entry(entry, copy);
    if (!replace_path_in(copy, kept.parent_path() / "", to.parent_path() / "")) return false;
  }
  return true;
}

}  // namespace

std::string names_in(const SourceCopy& copy) {
  std::string names;
  for (const auto& entry : copy.entries()) names += '\0' + entry.name;
  return names;
}

std::string KeptConfiguration::key() const {
  // What was read through a link to a directory is known only by its own name.
  std::string links;
  for (const auto& entry : spec_.copy->entries()) links += entry.type == SourceEntry::Type::link ? entry.state : "";
  return hash_text(Json(std::vector<Json>{identity_of_tools(spec_, workspace_), spec_.original_of(spec_.source),
                                          to_string(spec_.system), spec_.configure_args, spec_.defines, spec_.commands,
                                          spec_.install_prefix, spec_.launcher, links})
                       .dump());
}

// Any new time counts, since Automake and Meson would configure again by themselves.
std::string KeptConfiguration::key_with(const Observations& reads) const {
  std::string times;
  for (const auto& [file, hash] : reads.files()) times += state_of_file(file);
  return key() + hash_text(times);
}

bool KeptConfiguration::holds(const Json& state) const {
  const Observations reads = Observations::from_json(state["reads"]);
  return state["key"].text() == key_with(reads) && reads.changed(workspace_.hashes).empty();
}

std::optional<Observations> KeptConfiguration::restore() const {
  const Json state = load_json(directory_ / "state.json");
  if (!holds(state) || state["stage"].text() != workspace_.directory) return std::nullopt;
  const fs::path files = directory_ / "files";
  for (const auto& entry : fs::recursive_directory_iterator(files))
    copy_entry(entry, workspace_.directory / entry.path().lexically_relative(files));
  for (const auto& name : state["removed"].texts()) remove_tree(spec_.copy->directory() / name);
  for (const auto& line : state["journal"].texts()) workspace_.runner.journal(line);
  return Observations::from_json(state["reads"]);
}

void KeptConfiguration::take_from_another_stage() const {
  if (holds(load_json(directory_ / "state.json"))) return;
  const std::string names = hash_text(names_in(*spec_.copy));
  for (const auto& stage : list_directory(workspace_.directory.parent_path())) {
    const fs::path other = stage / directory_.filename();
    Json state = load_json(other / "state.json");
    if (state["names"].text() != names || state["stage"].text() != stage || !holds(state)) continue;
    forget();
    bool is_whole = false;
    // That stage may be configuring again just now.
    findings_of([&] { is_whole = copy_to_another_stage(other, directory_); });
    if (!is_whole || load_json(other / "state.json").dump() != state.dump()) return;
    Strings journal = state["journal"].texts();
    for (auto& line : journal) line = replace_all(line, (stage / "").string(), (workspace_.directory / "").string());
    state.set_all(Json::object({{"stage", workspace_.directory}, {"journal", journal}}));
    write_file(directory_ / "state.json", state.dump());
    return;
  }
}

void KeptConfiguration::keep(const Observations& reads, const Strings& journal) const {
  const fs::path build = workspace_.directory / "build";
  const fs::path files = directory_ / "files";
  fs::create_directories(files);
  Paths made = spec_.copy->written_files();
  if (spec_.copy->directory() != build)
    std::ranges::copy(fs::recursive_directory_iterator(build), std::back_inserter(made));
  for (const auto& path : made) copy_entry(path, files / path.lexically_relative(workspace_.directory));
  Strings removed;
  for (const auto& entry : spec_.copy->entries()) {
    if (!fs::exists(fs::symlink_status(spec_.copy->directory() / entry.name))) removed.push_back(entry.name);
  }
  write_file(directory_ / "state.json", Json::object({{"key", key_with(reads)},
                                                      {"stage", workspace_.directory},
                                                      {"names", hash_text(names_in(*spec_.copy))},
                                                      {"reads", reads.to_json()},
                                                      {"removed", removed},
                                                      {"journal", journal}})
                                            .dump());
}

}  // namespace pgo
