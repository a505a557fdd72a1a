#include "driver/export/export.hpp"

#include "driver/formats/gcov.hpp"
#include "driver/profile/unique_names.hpp"
#include "driver/tools/profdata.hpp"
#include "driver/util/resources.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

constexpr int export_version = 1;
constexpr std::array own_names{"pgo.cmake", "flags.sh", "link-with-bolt.sh", "README.md", "data", "export.json"};

// The checkout's root, which may lie above `source`. Directories as high as /home are ignored, since unrelated files
// share them.
fs::path checkout_of(const fs::path& source, const std::set<std::string>& files) {
  fs::path root = source;
  for (const fs::path file : files) {
    fs::path common = root;
    while (file.is_absolute() && !is_within(file, common)) common = common.parent_path();
    if (std::distance(common.begin(), common.end()) > 2) root = common;
  }
  return root;
}

class Exporter {
 public:
  Exporter(const ExportRequest& request, const fs::path& scratch)
      : request_(request),
        made_(request.tree.origin.optimization),
        out_(scratch / "export"),
        text_(scratch / "profile.txt"),
        runner_(scratch, silent_, 1),
        root_(request.tree.source) {}

  fs::path write() {
    fs::create_directories(out_ / "data");
    Optimization exported = made_;
    if (!made_.profile.empty() && made_.is_gcc)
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
    }
    for (auto& [target, rewrite] : exported.rewrites) {
      rewrite.profile = add_data(rewrite.profile, target + ".fdata");
      make_portable(rewrite.flags);
    }
    Json json = Json::object({{"version", export_version}, {"root", root_.lexically_relative(request_.tree.source)}});
    json.set_all(exported.to_json());
    write_file(out_ / "export.json", json.dump(2) + "\n");
    if (is_for_cmake())
      write_scripts();
    else
      write_flags_script(exported);
    return out_;
  }

 private:
  bool is_for_cmake() const { return request_.tree.origin.system == SystemKind::cmake; }
  static std::string_view embedded(const std::string& name) { return embedded_files().at("caches/export/" + name); }

  // GCC finds each by the object's path in the build, with "#" for "/".
  void write_gcda_files(Optimization& exported) const {
    const GcovProfile profile = GcovProfile::load(made_.profile);
    for (const auto& [object, functions] : profile.objects)
      write_file(out_ / "data" / (replace_all(object, "/", "#") + ".gcda"), profile.gcda_of(functions));
    exported.profile = add_data(made_.profile, fmt::format("counters{}", gcov_text_ending));
    // The macro changes with the profile, which is what makes a build compile again.
    append(exported.compile_flags, {"-fprofile-use=@EXPORT@/data", "-fprofile-prefix-path=@BUILD@",
                                    "-DPGO_PROFILE_" + made_.profile.stem().string()});
  }

  // Other build systems get no more than flags, so the profile must be ready for clang as it is.
  void write_flags_script(const Optimization& exported) {
    if (!made_.is_gcc && !exported.profile.empty()) {
      Strings merge{request_.toolchain.tool("llvm-profdata"), "merge", out_ / exported.profile, "-o",
                    out_ / "data/profile.profdata"};
      if (has_samples()) merge.emplace_back("--sample");
      runner_.require("merge", {merge});
    }
    const auto words = [](Strings flags, const Strings& more) {
      append(flags, more);
      std::string text = shell_quote(replace_all(join(flags, " "), "@PROFILE@", "@EXPORT@/data/profile.profdata"));
      for (const auto& [mark, variable] : {std::pair{"@EXPORT@", "here"}, {"@BUILD@", "build"}, {"@ROOT@", "build"}})
        text = replace_all(text, mark, fmt::format("'\"${}\"'", variable));
      return text;
    };
    const Strings fat = !made_.is_gcc && contains(join(exported.compile_flags, " "), "-flto")
                            ? Strings{"-ffat-lto-objects"}
                            : Strings{};
    const std::string script = replace_all(embedded("flags.sh"), "'@COMPILE@'", words(exported.compile_flags, fat));
    write_file(out_ / "flags.sh", replace_all(script, "'@LINK@'", words(exported.link_flags, fat)));
    write_file(
        out_ / "README.md",
        fmt::format(
            fmt::runtime(embedded("README-flags.md")),
            fmt::arg("compiler", fmt::format("{} {}", made_.is_gcc ? "GCC" : "clang", made_.llvm)),
            fmt::arg("script",
                     shell_quote((request_.directory / "flags.sh").lexically_relative(request_.tree.source).string())),
            fmt::arg("run", request_.run_command), fmt::arg("export", request_.export_command)));
  }

  bool has_samples() const { return has(made_.compile_flags, "-fprofile-sample-use=" + made_.profile.string()); }

  std::string portable_path(std::string_view text) const {
    const std::string in_build = replace_all(text, request_.tree.origin.build_directory.string() + "/", "@BUILD@/");
    return replace_all(in_build, root_.string() + "/", "@ROOT@/");
  }

  // A line of the profile, with the file of a static function named as a plain build will name it.
  std::string portable_name(std::string_view line) const {
    const Tree& tree = request_.tree;
    if (is_for_cmake() && line.starts_with("./")) return fmt::format("@BUILD@{}", line.substr(1));
    // Meson names sources from its build directory, which is usually just below the source directory.
    const std::string from_build = tree.source.lexically_relative(tree.origin.build_directory).string() + "/";
    if (tree.origin.system == SystemKind::meson && line.starts_with(from_build))
      return fmt::format("../{}", line.substr(from_build.size()));
    return portable_path(line);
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
    }
  }

  // As text, which every release of LLVM reads, and in which CMake can put the checkout's path.
  fs::path write_counters() {
    Profdata(request_.toolchain, runner_, text_.parent_path()).write_text({{made_.profile}}, text_);
    std::set<std::string> files = files_in_counter_text(text_);
    std::erase_if(files,
                  [&](const std::string& file) { return is_within(file, request_.tree.origin.build_directory); });
    root_ = checkout_of(root_, files);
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
    runner_.require("text", {{request_.toolchain.tool("llvm-profdata"), "merge", "--sample", "--text", "-o", text_,
                              made_.profile}});
    const fs::path name = "data/samples.txt";
    AtomicFile out(out_ / name);
    for_each_line(text_, [&](std::string_view line) { out.write(with_new_suffixes(line, {{"", ""}}) + "\n"); });
    out.commit();
    return name;
  }

  void write_scripts() const {
    write_file(out_ / "pgo.cmake", embedded("pgo.cmake"));
    if (!made_.rewrites.empty()) write_file(out_ / "link-with-bolt.sh", embedded("link-with-bolt.sh"));
    write_file(
        out_ / "README.md",
        fmt::format(fmt::runtime(embedded("README.md")),
                    fmt::arg("include",
                             Json((request_.directory / "pgo.cmake").lexically_relative(request_.tree.source)).dump()),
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
  const bool is_export = load_json(request.directory / "export.json").has_key("compile_flags");
  for (const char* name : own_names) {
    if (!is_export && fs::exists(request.directory / name))
      fail(codes::foreign_file,
           fmt::format("{} exists, and is no part of an export", short_path(request.directory / name)),
           "Name another directory with -o.");
  }
  const TemporaryDirectory scratch;
  const fs::path made = Exporter(request, scratch.path()).write();
  Paths files;
  for (const auto& file : files_below(made)) {
    files.push_back(request.directory / file.lexically_relative(made));
    write_if_changed(files.back(), read_file(file));
  }
  Paths earlier = files_below(request.directory / "data");
  earlier.push_back(request.directory / "link-with-bolt.sh");
  for (const auto& file : earlier) {
    if (std::ranges::count(files, file) == 0) fs::remove(file);
  }
  return files;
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
