#include "driver/export/export.hpp"

#include "driver/build_system/build_system.hpp"
#include "driver/formats/gcov.hpp"
#include "driver/profile/unique_names.hpp"
#include "driver/tools/profdata.hpp"
#include "driver/util/resources.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr int export_version = 1;

// A file outside the checkout is somewhere else on every machine, and its path is the user's own affair.
std::string anonymous(const fs::path& file) {
  return fmt::format("outside/{}/{}", hash_text(file.string()).substr(0, 8), file.filename().string());
}

// Without git, it reaches as far as the build files' own relative paths do.
fs::path checkout_of(const fs::path& source) {
  const SourceTree tree = SourceTree::of(source);
  return tree.repository.empty() ? tree.base : tree.repository.parent_path();
}

// Git may have changed the line ends.
std::string fingerprint_of(const fs::path& file) {
  return hash_text(replace_all(read_file(file), "\r\n", "\n")).substr(0, 16);
}

// The files of an earlier export that are still as it wrote them.
std::set<fs::path> own_files_in(const fs::path& directory) {
  const Json earlier = load_json(directory / "export.json");
  if (earlier["version"].integer() > export_version)
    fail(codes::newer_format, fmt::format("a newer pgo-driver wrote {}", short_path(directory)), "Upgrade pgo-driver.");
  if (!earlier.has_key("compile_flags")) return {};
  std::set<fs::path> files{directory / "export.json"};
  for (const auto& [name, fingerprint] : earlier["written"].text_members()) {
    const fs::path file = resolve(directory, name);
    if (is_within(file, directory) && is_file(file) && fingerprint_of(file) == fingerprint) files.insert(file);
  }
  if (earlier.has_key("written")) return files;
  // An export of 0.1 has no such list. Its data files are those that it names.
  const std::string text = earlier.dump();
  for (const auto& file : list_directory(directory / "data")) {
    if (contains(text, "data/" + file.filename().string()) || file.extension() == ".gcda" ||
        file.filename() == "profile.profdata")
      files.insert(file);
  }
  for (const char* name : {"pgo.cmake", "flags.sh", "link-with-bolt.sh"}) files.insert(directory / name);
  return files;
}

class Exporter {
 public:
  Exporter(const ExportRequest& request, const fs::path& scratch)
      : request_(request),
        made_(request.tree.origin.optimization),
        out_(scratch / "export"),
        text_(scratch / "profile.txt"),
        runner_(scratch, silent_, 1),
        root_(checkout_of(request.tree.source)) {}

  fs::path write() {
    fs::create_directories(out_ / "data");
    Optimization exported = made_;
    if (has_gcc_counters())
      write_gcda_files(exported);
    else if (!made_.profile.empty())
      exported.profile = has_samples() ? write_samples() : write_counters();
    for (Strings* flags :
         {&exported.compile_flags, &exported.link_flags, &exported.untrained_flags, &exported.program_flags})
      make_portable(*flags);
    for (auto& flag : exported.program_link_flags) {
      if (flag.starts_with('/') && !is_within(flag, request_.work_dir)) flag = "@LIBRARY@" / fs::path(flag).filename();
    }
    make_portable(exported.program_link_flags);
    std::erase_if(exported.exceptions, [](const auto& exception) { return exception.target == "pgo-trainer"; });
    for (auto& exception : exported.exceptions) {
      for (auto& file : exception.files) file = portable_path(file.string());
      std::erase_if(exception.files, std::mem_fn(&fs::path::is_absolute));
    }
    for (auto& [target, rewrite] : exported.rewrites) {
      rewrite.profile = add_data(rewrite.profile, target + ".fdata");
      make_portable(rewrite.flags);
    }
    Json json = Json::object({{"version", export_version}, {"root", root_.lexically_relative(request_.tree.source)}});
    json.set_all(exported.to_json());
    if (is_for_cmake())
      write_scripts();
    else
      write_flags_script(exported);
    // A later export replaces only these, and only while they are as they were written.
    for (const auto& file : files_below(out_))
      json.member("written").set(file.lexically_relative(out_), fingerprint_of(file));
    write_file(out_ / "export.json", json.dump(2) + "\n");
    return out_;
  }

 private:
  bool is_for_cmake() const { return build_system(request_.tree.origin.system).traits().includes_export; }
  bool has_gcc_counters() const { return made_.profile.extension() == gcov_text_ending; }
  static std::string_view embedded(const std::string& name) { return embedded_files().at("caches/export/" + name); }

  // An export that was written elsewhere is taken to be on its way into the source directory.
  fs::path from_source(const char* name) const {
    return (is_within(request_.directory, root_) ? request_.directory.lexically_relative(request_.tree.source)
                                                 : request_.directory.filename()) /
           name;
  }

  // GCC finds each by the object's path in the build, with "#" for "/".
  void write_gcda_files(Optimization& exported) const {
    GcovProfile profile = GcovProfile::load(made_.profile);
    // CMake names the object of a file outside its project by that file's whole path.
    for (auto& [object, functions] : std::exchange(profile.objects, {})) {
      const fs::path source = "/" + std::string(between(object, ".dir/", "\n"));
      profile.objects[is_file(source) ? anonymous(source) : object] = std::move(functions);
    }
    for (const auto& [object, functions] : profile.objects)
      write_file(out_ / "data" / (replace_all(object, "/", "#") + ".gcda"), profile.gcda_of(functions));
    exported.profile = fmt::format("data/counters{}", gcov_text_ending);
    write_file(out_ / exported.profile, profile.to_text());
    // The macro changes with the profile, which is what makes a build compile again.
    append(exported.compile_flags, {"-fprofile-use=@EXPORT@/data", "-fprofile-prefix-path=@BUILD@",
                                    "-DPGO_PROFILE_" + made_.profile.stem().string()});
  }

  // Other build systems get no more than flags, so the profile must be ready for clang as it is.
  void write_flags_script(const Optimization& exported) {
    if (!has_gcc_counters() && !exported.profile.empty()) {
      Strings merge{request_.toolchain.profile_tool(), "merge", out_ / exported.profile, "-o",
                    out_ / "data/profile.profdata"};
      if (has_samples()) merge.emplace_back("--sample");
      runner_.require("merge", {merge});
    }
    const auto words = [](const Strings& flags) {
      std::string text = shell_quote(replace_all(join(flags, " "), "@PROFILE@", "@EXPORT@/data/profile.profdata"));
      for (const auto& [mark, variable] : {std::pair{"@EXPORT@", "here"}, {"@BUILD@", "build"}, {"@ROOT@", "build"}})
        text = replace_all(text, mark, fmt::format("'\"${}\"'", variable));
      return text;
    };
    const std::string script = replace_all(embedded("flags.sh"), "'@COMPILE@'", words(exported.compile_flags));
    write_file(out_ / "flags.sh", replace_all(script, "'@LINK@'", words(exported.link_flags)));
    write_file(out_ / "README.md",
               fmt::format(fmt::runtime(embedded("README-flags.md")),
                           fmt::arg("compiler",
                                    fmt::format("{} {}", Compiler::of(made_.compiler).traits().title, made_.release)),
                           fmt::arg("script", shell_quote(from_source("flags.sh").string())),
                           fmt::arg("run", request_.run_command), fmt::arg("export", request_.export_command)));
  }

  bool has_samples() const { return has(made_.compile_flags, "-fprofile-sample-use=" + made_.profile.string()); }

  // As it would be without the stage's copy of the source.
  std::string without_copy(std::string_view text) const {
    const TreeOrigin& origin = request_.tree.origin;
    if (origin.source_copy.empty() || origin.source_copy == origin.build_directory) return std::string(text);
    const fs::path base = resolve(request_.tree.source, origin.source_copy.lexically_relative(origin.compiled_source));
    return replace_all(text, origin.source_copy.string() + "/", base.string() + "/");
  }

  std::string portable_path(std::string_view text) const {
    const std::string in_build =
        replace_all(without_copy(text), request_.tree.origin.build_directory.string() + "/", "@BUILD@/");
    return replace_all(in_build, root_.string() + "/", "@ROOT@/");
  }

  // A line of the profile, with the file of a static function named as a plain build will name it.
  std::string portable_name(std::string_view line) const {
    const Tree& tree = request_.tree;
    if (is_for_cmake() && line.starts_with("./")) return fmt::format("@BUILD@{}", line.substr(1));
    // Meson names sources from its build directory, which is usually just below the source directory.
    const std::string from_build =
        tree.compiled_source().lexically_relative(tree.origin.build_directory).string() + "/";
    if (from_build.starts_with("../") && line.starts_with(from_build))
      return fmt::format("../{}", line.substr(from_build.size()));
    std::string name = portable_path(line);
    const size_t end = name.find(';');
    if (!name.starts_with('/') || end == std::string::npos || name.starts_with("/usr/")) return name;
    return anonymous(name.substr(0, end)) + name.substr(end);
  }

  fs::path add_data(const fs::path& file, const fs::path& name) const {
    write_file(out_ / "data" / name, read_file(file));
    return "data" / name;
  }

  // Files that the run made and that a flag names are copied into the export. For an object, its source is copied.
  void make_portable(Strings& flags) const {
    for (auto& flag : flags) {
      if (!made_.profile.empty()) flag = replace_all(flag, made_.profile.string(), "@PROFILE@");
      const size_t start = flag.find(request_.work_dir.string() + "/");
      fs::path file = start == std::string::npos ? "" : flag.substr(start);
      if (file.extension() == ".o") file.replace_extension(".c");
      if (is_file(file)) flag = flag.substr(0, start) + ("@EXPORT@" / add_data(file, file.filename())).string();
      flag = portable_path(flag);
      const std::string home = environment_value("HOME").value_or("/") + "/";
      if (home.size() > 2 && contains(flag, home) && !contains(flag, "@" + home)) {
        fail(codes::invalid_recipe,
             fmt::format("the flag {} names a directory of yours, which an export must not", flag),
             "Move the file into the checkout, or give the path to the project's own build and not to the recipe's "
             "flags.");
      }
    }
  }

  // As text, which every release of LLVM reads, and in which CMake can put the checkout's path.
  fs::path write_counters() {
    Profdata(request_.toolchain, runner_, text_.parent_path()).write_text({{made_.profile}}, text_);
    const fs::path name = "data/counters.proftext";
    AtomicFile out(out_ / name);
    for_each_line(text_, [&](std::string_view line) {
      if (!line.starts_with('#')) out.write(portable_name(line) + "\n");
    });
    out.commit();
    return name;
  }

  // The suffixes of static functions are hashes of this checkout's paths, so they are dropped.
  fs::path write_samples() {
    runner_.require("text",
                    {{request_.toolchain.profile_tool(), "merge", "--sample", "--text", "-o", text_, made_.profile}});
    const fs::path name = "data/samples.txt";
    AtomicFile out(out_ / name);
    for_each_line(text_, [&](std::string_view line) { out.write(with_new_suffixes(line, {{"", ""}}) + "\n"); });
    out.commit();
    return name;
  }

  void write_scripts() const {
    write_file(out_ / "pgo.cmake", embedded("pgo.cmake"));
    if (!made_.rewrites.empty()) {
      write_file(out_ / "link-with-bolt.sh", embedded("link-with-bolt.sh"));
      write_file(out_ / spare_header_source, embedded_files().at(std::string("caches/") + spare_header_source));
    }
    write_file(
        out_ / "README.md",
        fmt::format(fmt::runtime(embedded("README.md")), fmt::arg("include", Json(from_source("pgo.cmake")).dump()),
                    fmt::arg("run", request_.run_command), fmt::arg("export", request_.export_command)));
  }

  const ExportRequest& request_;
  const Optimization& made_;
  fs::path out_;
  fs::path text_;
  Progress silent_;
  Runner runner_;
  fs::path root_;
};

}  // namespace

Paths write_export(const ExportRequest& request) {
  std::set<fs::path> own = own_files_in(request.directory);
  const TemporaryDirectory scratch;
  const fs::path made = Exporter(request, scratch.path()).write();
  std::map<fs::path, fs::path> incoming;
  Strings in_the_way;
  for (const auto& file : files_below(made)) {
    const fs::path place = request.directory / file.lexically_relative(made);
    const bool is_free = own.contains(place) || !fs::exists(fs::symlink_status(place)) ||
                         (is_file(place) && fingerprint_of(place) == fingerprint_of(file));
    // The export works without its README, so one that the user has edited just stays.
    if (!is_free && !own.empty() && place.filename() == "README.md") continue;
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

Optimization read_export(const fs::path& directory) {
  const Json json = load_json(directory / "export.json");
  if (json["version"].integer() > export_version)
    fail(codes::newer_format, fmt::format("a newer pgo-driver wrote {}", short_path(directory)), "Upgrade pgo-driver.");
  if (!json.has_key("compile_flags"))
    fail(codes::missing_input, fmt::format("{} holds no export", short_path(directory)),
         "Name the directory that `export` wrote, with -o.");
  Optimization exported = Optimization::from_json(json);
  if (!exported.profile.empty()) exported.profile = directory / exported.profile;
  for (auto& [target, rewrite] : exported.rewrites) rewrite.profile = directory / rewrite.profile;
  return exported;
}

}  // namespace pgo
