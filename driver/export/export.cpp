#include "driver/export/export.hpp"

#include <ranges>

#include "driver/build_system/build_system.hpp"
#include "driver/export/likeness.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/pattern.hpp"
#include "driver/util/resources.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr int export_version = 2;

// Git may have changed the line ends.
std::string fingerprint_of(const fs::path& file) {
  return hash_text(replace_all(read_file(file), "\r\n", "\n")).substr(0, 16);
}

// Null if the directory holds no export.
Json index_of(const fs::path& directory) {
  const Json index = load_json(directory / "export.json");
  if (index["version"].integer() > export_version)
    fail(codes::newer_format, fmt::format("a newer pgo-driver wrote {}", short_path(directory)), "Upgrade pgo-driver.");
  return index.has_key("variants") || index.has_key("compile_flags") ? index : Json();
}

// Version 1 has no list of its files. Its data files are those that it names.
std::set<fs::path> files_of_version_1(const fs::path& directory, const Json& index) {
  std::set<fs::path> files{directory / "pgo.cmake", directory / "flags.sh", directory / "link-with-bolt.sh"};
  const std::string text = index.dump();
  for (const auto& file : list_directory(directory / "data")) {
    if (contains(text, "data/" + file.filename().string()) || file.extension() == ".gcda" ||
        file.filename() == "profile.profdata")
      files.insert(file);
  }
  if (Pattern(R"((?s)^# Profiles for an optimized build.*\n    pgo-driver export [^\n]*\s*$)")
          .is_in(read_if_exists(directory / "README.md")))
    files.insert(directory / "README.md");
  return files;
}

// The files of an earlier export that are still as it wrote them.
std::set<fs::path> own_files_in(const fs::path& directory) {
  const Json index = index_of(directory);
  if (index.is_null()) return {};
  std::set<fs::path> files = index.has_key("written") ? std::set<fs::path>{} : files_of_version_1(directory, index);
  files.insert(directory / "export.json");
  for (const auto& [name, fingerprint] : index["written"].text_members()) {
    const fs::path file = resolve(directory, name);
    if (is_within(file, directory) && is_file(file) && fingerprint_of(file) == fingerprint) files.insert(file);
  }
  return files;
}

// An earlier variant stays unless this run has made one that differs in substance.
bool keep_earlier(const fs::path& old_data, const fs::path& new_data, const std::set<fs::path>& own) {
  const auto is_kept = [&](const fs::path& file) {
    return own.contains(old_data / file.filename()) && are_alike(old_data / file.filename(), file);
  };
  if (!is_file(old_data / "settings.sh") || !std::ranges::all_of(list_directory(new_data), is_kept)) return false;
  for (const auto& file : list_directory(old_data)) {
    if (own.contains(file)) write_file(new_data / file.filename(), read_file(file));
  }
  return true;
}

std::string use_with_cmake(const fs::path& place) {
  return fmt::format(
      "Add this line after `project()` in the top CMakeLists.txt, or pass the file as `-DCMAKE_PROJECT_INCLUDE=...`. "
      "It needs\n"
      "CMake 3.21, and `-DPGO_EXPORT_ENABLE=OFF` turns it off.\n\n    include({})",
      Json(place / "pgo.cmake").dump());
}

std::string use_with_script(const fs::path& place, const Tree& tree) {
  std::string command = tree.origin.optimization.command;
  if (command.empty()) command = "make";
  if (command.find_first_of("&;|$\n") != std::string::npos)
    command = shell_join({"sh", "-ec", replace_all(command, "\n", "\n    ")});
  return fmt::format(
      "In a clean source directory, put `with-profile` in front of the commands that build and install, with your "
      "usual options:\n\n"
      "    {} {}\n\nWithout `--with`, the project's own compiler builds, and gets its own profile if there is one.",
      shell_join({"sh", place / "with-profile", "--with", variant_name(tree)}), command);
}

void write_scripts(const ExportRequest& request, const Strings& variants, const fs::path& out) {
  const Tree& tree = request.variants.at(0).tree;
  const fs::path place = place_in_source(request.directory, tree.source);
  const fs::path up = fs::path(".").lexically_relative(place);
  const fs::path source = up.empty() ? tree.source.lexically_relative(request.directory) : up;
  const bool is_for_cmake = build_system(tree.origin.system).traits().includes_export;
  const Strings scripts = is_for_cmake ? Strings{"pgo.cmake"} : Strings{"with-profile", "flags.sh"};
  for (const auto& name : concatenated({scripts, {"prepare.sh", "compile.sh", "notrack.sh", "gcda.awk"}})) {
    std::string text =
        replace_all(embedded_files().at("caches/export/" + name), "'@SOURCE@'", shell_quote(source.string()));
    text = replace_all(text, "'@COMPILER@'", variant_name(tree));
    write_file(out / name, replace_all(text, "'@FAMILY@'", to_string(tree.origin.optimization.compiler)));
  }
  // The project's own rules for git must not hide or convert any of this.
  write_file(out / ".gitignore", "!*\n");
  write_file(out / ".gitattributes", "* text=auto eol=lf\n");
  write_file(out / "README.md",
             fmt::format(fmt::runtime(embedded_files().at("caches/export/README.md")),
                         fmt::arg("variants", join(variants, " and ")), fmt::arg("compiler", variant_name(tree)),
                         fmt::arg("use", is_for_cmake ? use_with_cmake(place) : use_with_script(place, tree)),
                         fmt::arg("run", request.run_command), fmt::arg("export", request.export_command)));
}

// Writes the whole export below `scratch`, and returns its directory.
fs::path prepare_export(const ExportRequest& request, const std::set<fs::path>& own, const fs::path& scratch) {
  fs::path out = scratch / "export";
  Json index = Json::object({{"version", export_version}, {"fastest", variant_name(request.variants.at(0).tree)}});
  const Json earlier = index_of(request.directory)["variants"];
  std::map<std::string, Json> variants;
  for (const auto& variant : request.variants) {
    const std::string name = variant_name(variant.tree);
    const SourceTable table(variant.tree);
    if (variants.empty()) index.set_all(table.for_cmake());
    variants[name] = write_variant(variant, table, request.work_dir, out / "data" / name, scratch);
  }
  for (const auto& name : earlier.keys()) {
    if (keep_earlier(request.directory / "data" / name, out / "data" / name, own)) variants[name] = earlier[name];
  }
  index.set("variants", variants);
  write_scripts(request, index["variants"].keys(), out);
  // A later export replaces only these, and only while they are as they were written.
  for (const auto& file : files_below(out))
    index.member("written").set(file.lexically_relative(out), fingerprint_of(file));
  write_file(out / "export.json", index.dump(2) + "\n");
  return out;
}

}  // namespace

fs::path place_in_source(const fs::path& directory, const fs::path& source) {
  return is_within(directory, checkout_of(source)) ? directory.lexically_relative(source) : directory.filename();
}

Paths write_export(const ExportRequest& request) {
  std::set<fs::path> own = own_files_in(request.directory);
  const TemporaryDirectory scratch;
  const fs::path made = prepare_export(request, own, scratch.path());
  std::map<fs::path, fs::path> incoming;
  Strings in_the_way;
  for (const auto& file : files_below(made)) {
    const fs::path place = request.directory / file.lexically_relative(made);
    const bool is_free = own.contains(place) || !fs::exists(fs::symlink_status(place)) ||
                         (is_file(place) && fingerprint_of(place) == fingerprint_of(file));
    // The export works without these, so the user's own just stay.
    if (!is_free &&
        (place.filename().string().starts_with(".git") || (!own.empty() && place.filename() == "README.md")))
      continue;
    if (!is_free) in_the_way.push_back(short_path(place));
    incoming[place] = file;
  }
  if (!in_the_way.empty()) {
    fail(codes::foreign_file,
         fmt::format("this would overwrite what no export wrote, or what was edited since: {}", join_some(in_the_way)),
         "Move those files away, or name another directory with -o.");
  }
  for (const auto& [place, file] : incoming) {
    write_if_changed(place, read_file(file));
    own.erase(place);
  }
  for (const auto& file : own) fs::remove(file);
  const auto places = incoming | std::views::keys;
  return {places.begin(), places.end()};
}

ExportedProfile read_export(const fs::path& directory) {
  const Json index = index_of(directory);
  if (index.is_null())
    fail(codes::missing_input, fmt::format("{} holds no export", short_path(directory)),
         "Name the directory that `export` wrote, with -o.");
  // Version 1 has just one variant, at its top.
  const Json& entry = index.has_key("variants") ? index["variants"][index["fastest"].text()] : index;
  Optimization made = Optimization::from_json(entry);
  if (!made.profile.empty()) made.profile = directory / made.profile;
  for (auto& [target, rewrite] : made.rewrites) rewrite.profile = directory / rewrite.profile;
  return {made, entry["speedup"].is_number() ? std::optional(entry["speedup"].number()) : std::nullopt};
}

}  // namespace pgo
