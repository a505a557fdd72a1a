#include "driver/bundle/collection.hpp"

#include <algorithm>

#include "driver/project/project_model.hpp"
#include "driver/tools/build_files.hpp"
#include "driver/tools/git.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

constexpr uint64_t largest_tree = 32 * mebibyte;
constexpr size_t most_files_in_a_tree = 20'000;
constexpr uint64_t largest_loose_total = 512 * mebibyte;

// System files stay out of a bundle, since the other machine has its own.
bool comes_with_the_machine(const fs::path& path) {
  return std::ranges::any_of(
      std::array{"/bin", "/sbin", "/lib", "/lib64", "/etc", "/proc", "/sys", "/dev", "/usr/bin", "/usr/sbin",
                 "/usr/lib", "/usr/lib64", "/usr/share", "/usr/include", "/usr/local/bin"},
      [&](const char* directory) { return is_within(path, directory); });
}

// A run that failed early has read little, and a replay needs the code all the same.
bool is_code(const fs::path& file) {
  static const Strings names{"CMakeLists.txt", "CMakePresets.json", "Makefile",          "makefile",  "GNUmakefile",
                             "configure",      "meson.build",       "meson_options.txt", "SConstruct"};
  static const Strings endings{".cmake", ".mk", ".am", ".ac", ".m4", ".in", ".s", ".S"};
  return is_source_or_header(file) || has(names, file.filename().string()) || has(endings, file.extension().string());
}

Paths code_below(const fs::path& directory) {
  Paths files = files_below(directory, [](const fs::path& folder) {
    return folder.filename().string().starts_with('.') || is_work_directory(folder) ||
           is_file(folder / "CMakeCache.txt");
  });
  std::erase_if(files,
                [](const fs::path& file) { return !is_code(file) || file.filename().string().starts_with('.'); });
  return files;
}

std::string without_credentials(const std::string& address) {
  const std::string_view authority = between(address, "://", "/");
  return address.starts_with("http") ? replace_all(address, authority, authority.substr(authority.rfind('@') + 1))
                                     : address;
}

class FileCollector {
 public:
  FileCollector(const Session& session, fs::path bundle) : session_(session), bundle_(std::move(bundle)) {}

  Collection collect(const Paths& requested) {
    find_what_was_read();
    for (const auto& file : requested) add_requested_file(file);
    std::set<fs::path> projects;
    std::set<fs::path> files;
    std::set<fs::path> directories;
    for (const Stage* stage : session_.graph().stages()) {
      const Inputs inputs = session_.recipe_inputs_of(*stage);
      projects.insert(inputs.projects().begin(), inputs.projects().end());
      files.merge(inputs.files());
      directories.insert(inputs.directories().begin(), inputs.directories().end());
    }
    const auto is_made_by_the_run = [&](const fs::path& path) { return is_within(path, session_.work().root()); };
    for (auto* paths : {&projects, &files, &directories}) std::erase_if(*paths, is_made_by_the_run);
    for (const auto& project : projects) add_source(project);
    for (const auto& file : files) add_file(file);
    for (const auto& directory : directories) add_directory(directory);
    add_directory(fs::current_path());
    return result_;
  }

 private:
  void find_what_was_read() {
    const WorkDir& work = session_.work();
    for (const Stage* stage : session_.graph().stages()) {
      const auto record = Record::load(work.record(stage->name()));
      if (!record && stage->traits().incremental && is_folder(work.stage(stage->name()))) has_unfinished_build_ = true;
      if (!record) continue;
      for (const auto& [file, hash] : record->outputs.reads.files()) {
        // A build that only ran out of watches says as little as one that failed.
        if (record->outputs.reads.is_guess(file))
          has_unfinished_build_ = true;
        else if (!is_within(file, work.root()))
          read_.insert(file);
      }
    }
    if (read_.empty()) has_unfinished_build_ = true;
  }

  fs::path place_of(const fs::path& path) const { return bundle_ / "files" / path.relative_path(); }

  bool is_covered(const fs::path& path) const {
    return std::ranges::any_of(cloned_, [&](const fs::path& top) { return is_within(path, top); });
  }

  void leave_out(const fs::path& path, std::string_view why) {
    result_.findings.push_back(warning(codes::missing_input, fmt::format("{} is left out: {}", path.string(), why),
                                       "Whoever runs the bundle needs it at the same path."));
  }

  // Whether the file may be secret: a hidden one that git does not track, or a link out of its tree. If so, it warns.
  bool is_withheld(const fs::path& file, const fs::path& root) {
    const bool leaves = !is_within(fs::weakly_canonical(file), fs::weakly_canonical(root));
    const auto is_hidden = [&](const fs::path& path, const fs::path& from) {
      return std::ranges::any_of(path.lexically_relative(from),
                                 [](const fs::path& part) { return part.string().starts_with('.'); }) &&
             !git::ask(path.parent_path(), {"ls-files", "--error-unmatch", path});
    };
    if (!leaves && !is_hidden(file, root) && !is_hidden(fs::weakly_canonical(file), fs::weakly_canonical(root)))
      return false;
    if (withheld_.insert(file).second) {
      result_.findings.push_back(
          warning(codes::missing_input,
                  fmt::format("{} is left out, as it may be secret: it is {}", file.string(),
                              leaves ? "a link out of its tree" : "hidden, and git does not track it"),
                  "If the run needs it and it is no secret, pass it with --include."));
    }
    return true;
  }

  void copy(const fs::path& file, const fs::path& root) {
    if (fs::exists(fs::symlink_status(place_of(file)))) return;
    fs::create_directories(place_of(file).parent_path());
    const bool is_inner_link = fs::is_symlink(file) && fs::read_symlink(file).is_relative() &&
                               is_within(fs::weakly_canonical(file), fs::weakly_canonical(root));
    if (is_inner_link)
      fs::copy_symlink(file, place_of(file));
    else if (is_file(file) && (!fs::is_symlink(file) || !is_withheld(file, root)))
      fs::copy_file(file, place_of(file));
  }

  bool copy_tracked_files_if_small(const fs::path& root) {
    Paths files;
    for (const auto& name : git::tracked_files(root)) files.push_back(root / name);
    uint64_t bytes = 0;
    for (const auto& file : files) bytes += is_file(file) ? fs::file_size(file) : 0;
    if (bytes > largest_tree || files.size() > most_files_in_a_tree) return false;
    for (const auto& file : files) copy(file, root);
    result_.moved.push_back(root);
    result_.contents.push_back(fmt::format("the files that git tracks in {} ({}, {})", root.string(),
                                           counted(files.size(), "file"), format_bytes(bytes)));
    return true;
  }

  void add_revision(const fs::path& top, const std::string& address, Json& source) {
    // Commits that were never pushed must travel in the patch.
    const std::string unpushed = git::ask(top, {"rev-list", "--boundary", "HEAD", "--not", "--remotes"}).value_or("");
    const std::string base(contains(unpushed, "\n-") ? between(unpushed, "\n-", "\n")
                                                     : std::string_view(source["revision"].text()));
    const std::string patch = git::ask(top, {"diff", "--binary", "--no-ext-diff", "--no-textconv", "--no-color",
                                             "--src-prefix=a/", "--dst-prefix=b/", base})
                                  .value_or("");
    source.set("clone", Json::object({{"git", address}, {"rev", base}, {"into", top}}));
    if (!patch.empty()) write_file(bundle_ / "patches" / (base + ".patch"), patch);
    result_.contents.push_back(
        fmt::format("the revision {} of {}{}", base.substr(0, 12), address,
                    patch.empty() ? "" : fmt::format(", with local changes ({})", format_bytes(patch.size()))));

    cloned_.push_back(top);
    result_.moved.push_back(top);
  }

  // What git tracks, and what the run read. A large tree goes by its git revision and a patch.
  void add_source(const fs::path& directory) {
    if (comes_with_the_machine(directory) || !is_folder(directory)) return;
    const fs::path top = resolve(directory, trim(git::ask(directory, {"rev-parse", "--show-cdup"}).value_or("")));
    trees_.push_back(top);
    Json& source = result_.sources.push(git::describe(directory).to_json());
    if (is_covered(directory) || detect_system(place_of(directory))) return;
    add_tracked_files(directory, top, source);
    for (const auto& file : read_) {
      if (is_within(file, top)) add_file(file);
    }
    add_unread_code(directory, !source["revision"].is_null());
    add_directory(directory);
  }

  void add_unread_code(const fs::path& directory, bool is_in_git) {
    Strings left_out;
    for (const auto& file : code_below(directory)) {
      if (fs::exists(place_of(file)) || (is_covered(file) && !has_unfinished_build_)) continue;
      // A build that failed has left no list of what it read, but it can hardly have read a file that nothing names.
      const auto is_named = [&] {
        return git::ask(directory, {"grep", "-qF", "-e", file.filename(), ":/"}).has_value();
      };
      if (has_unfinished_build_ && (!is_in_git || is_named())) {
        add_file(file);
      } else if (has_unfinished_build_) {
        left_out.push_back(short_path(file));
      } else if (!is_in_git && is_source_or_header(file)) {
        // CMake wants every source to exist, also those of a target that is not built.
        write_file(place_of(file), "");
      }
    }
    if (left_out.empty() || is_covered(directory)) return;
    result_.findings.push_back(warning(codes::missing_input,
                                       "git does not track this code, so it is left out: " + join_some(left_out),
                                       "If the build needs it, `git add` it, or pass it with --include."));
  }

  void add_tracked_files(const fs::path& directory, const fs::path& top, Json& source) {
    if (source["revision"].is_null()) return;
    // A project may reach above its own directory, as llvm/ does.
    if (copy_tracked_files_if_small(top)) return;
    const std::string address =
        without_credentials(std::string(trim(git::ask(top, {"config", "remote.origin.url"}).value_or(""))));
    if (!address.empty())
      add_revision(top, address, source);
    else if (!copy_tracked_files_if_small(directory))
      leave_out(directory, "it is over 32 MiB, and its repository has no origin");
  }

  void add_file(const fs::path& file) {
    if (!is_file(file) || comes_with_the_machine(file) || fs::exists(place_of(file))) return;
    if (is_covered(file) && git::ask(file.parent_path(), {"ls-files", "--error-unmatch", file})) return;
    const auto tree = std::ranges::find_if(trees_, [&](const fs::path& each) { return is_within(file, each); });
    const fs::path elsewhere = is_within(file, fs::current_path()) ? fs::current_path() : "/";
    if (!is_withheld(file, tree == trees_.end() ? elsewhere : *tree)) add_requested_file(file);
  }

  void add_requested_file(const fs::path& file) {
    if (fs::exists(place_of(file))) return;
    if (loose_bytes_ + fs::file_size(file) > largest_loose_total) {
      leave_out(file, "the files come to over 512 MiB");
      return;
    }
    loose_bytes_ += fs::file_size(file);
    fs::create_directories(place_of(file).parent_path());
    fs::copy_file(file, place_of(file));
    result_.moved.push_back(file);
    result_.contents.push_back(fmt::format("{} ({})", file.string(), format_bytes(fs::file_size(file))));
  }

  void add_directory(const fs::path& directory) {
    if (!is_folder(directory) || comes_with_the_machine(directory)) return;
    fs::create_directories(place_of(directory));
    if (directory != "/" && directory != "/tmp") result_.moved.push_back(directory);
  }

  const Session& session_;
  fs::path bundle_;
  // The files that the run is known to have read. That is not known of a build that did not finish.
  std::set<fs::path> read_;
  bool has_unfinished_build_ = false;
  uint64_t loose_bytes_ = 0;
  Paths cloned_;
  Paths trees_;
  std::set<fs::path> withheld_;
  Collection result_;
};

}  // namespace

Collection collect_files(const Session& session, const Paths& requested, const fs::path& bundle) {
  return FileCollector(session, bundle).collect(requested);
}

}  // namespace pgo
