#include "driver/bundle/collection.hpp"

#include <algorithm>

#include "driver/engine/work_dir.hpp"
#include "driver/tools/build_files.hpp"
#include "driver/tools/git.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

constexpr uint64_t largest_tree = 32 * mebibyte;
constexpr size_t most_files_in_a_tree = 20'000;
constexpr uint64_t largest_loose_total = 512 * mebibyte;

// System files stay out of a bundle, since the other machine has its own.
bool is_of_the_system(const fs::path& path) {
  return std::ranges::any_of(
      std::array{"/bin", "/sbin", "/lib", "/lib64", "/etc", "/proc", "/sys", "/dev", "/usr/bin", "/usr/sbin",
                 "/usr/lib", "/usr/lib64", "/usr/share", "/usr/include", "/usr/local/bin"},
      [&](const char* directory) { return is_within(path, directory); });
}

bool is_output(const fs::path& directory) {
  return is_work_directory(directory) || is_file(directory / "CMakeCache.txt");
}

// Hidden files are where credentials live. Those that git tracks are public enough.
bool is_wanted(const fs::path& root, const fs::path& file) {
  for (fs::path part = file; part != root && is_within(part, root); part = part.parent_path()) {
    if (part.filename().string().starts_with('.') || is_output(part)) return false;
  }
  return !file.string().ends_with(".bundle.tar.gz");
}

Paths wanted_untracked_files(const fs::path& directory) {
  Paths files;
  for (const auto& name : git::untracked_files(directory)) {
    if (is_wanted(directory, directory / name)) files.push_back(directory / name);
  }
  return files;
}

Paths files_by_git(const fs::path& directory) {
  Paths files;
  for (const auto& name : git::tracked_files(directory)) files.push_back(directory / name);
  std::ranges::copy(wanted_untracked_files(directory), std::back_inserter(files));
  return files;
}

Paths plain_files(const fs::path& directory) {
  Paths files;
  for (auto entry = fs::recursive_directory_iterator(directory, fs::directory_options::skip_permission_denied);
       entry != fs::end(entry) && files.size() <= most_files_in_a_tree; ++entry) {
    if (!is_wanted(directory, entry->path()))
      entry.disable_recursion_pending();
    else if (entry->is_symlink() || entry->is_regular_file())
      files.push_back(entry->path());
  }
  return files;
}

std::string without_credentials(const std::string& address) {
  const std::string_view authority = between(address, "://", "/");
  return address.starts_with("http") ? replace_all(address, authority, authority.substr(authority.rfind('@') + 1))
                                     : address;
}

}  // namespace

bool Collection::is_covered(const fs::path& path) const {
  return std::ranges::any_of(cloned_, [&](const fs::path& top) { return is_within(path, top); });
}

void Collection::leave_out(const fs::path& path, std::string_view why) {
  findings_.push_back(warning(codes::missing_input, fmt::format("{} is left out: {}", path.string(), why),
                              "Whoever replays the bundle needs it at the same path."));
}

bool Collection::is_withheld(const fs::path& file, const fs::path& root) {
  const bool leaves = !is_within(fs::weakly_canonical(file), fs::weakly_canonical(root));
  const auto is_hidden = [&](const fs::path& path, const fs::path& from) {
    return std::ranges::any_of(path.lexically_relative(from),
                               [](const fs::path& part) { return part.string().starts_with('.'); }) &&
           !git::ask(path.parent_path(), {"ls-files", "--error-unmatch", path});
  };
  if (!leaves && !is_hidden(file, root) && !is_hidden(fs::weakly_canonical(file), fs::weakly_canonical(root)))
    return false;
  if (withheld_.insert(file).second) {
    findings_.push_back(warning(codes::missing_input,
                                fmt::format("{} is left out, as it may be secret: it is {}", file.string(),
                                            leaves ? "a link out of its tree" : "hidden, and git does not track it"),
                                "If the run needs it and it is no secret, pass it with --include."));
  }
  return true;
}

void Collection::copy(const fs::path& file, const fs::path& root) {
  if (fs::exists(fs::symlink_status(place_of(file)))) return;
  fs::create_directories(place_of(file).parent_path());
  const bool is_inner_link = fs::is_symlink(file) && fs::read_symlink(file).is_relative() &&
                             is_within(fs::weakly_canonical(file), fs::weakly_canonical(root));
  if (is_inner_link)
    fs::copy_symlink(file, place_of(file));
  else if (is_file(file) && (!fs::is_symlink(file) || !is_withheld(file, root)))
    fs::copy_file(file, place_of(file));
}

bool Collection::copy_if_small(const fs::path& root, const Paths& files) {
  uint64_t bytes = 0;
  for (const auto& file : files) bytes += is_file(file) ? fs::file_size(file) : 0;
  if (bytes > largest_tree || files.size() > most_files_in_a_tree) return false;
  for (const auto& file : files) copy(file, root);
  moved_.push_back(root);
  contents_.push_back(
      fmt::format("the source tree {} ({}, {})", root.string(), counted(files.size(), "file"), format_bytes(bytes)));
  return true;
}

void Collection::add_revision(const fs::path& top, const std::string& address, Json& source) {
  // Commits that were never pushed must travel in the patch.
  const std::string unpushed = git::ask(top, {"rev-list", "--boundary", "HEAD", "--not", "--remotes"}).value_or("");
  const std::string base(contains(unpushed, "\n-") ? between(unpushed, "\n-", "\n")
                                                   : std::string_view(source["revision"].text()));
  const std::string patch = git::ask(top, {"diff", "--binary", "--no-ext-diff", "--no-textconv", "--no-color",
                                           "--src-prefix=a/", "--dst-prefix=b/", base})
                                .value_or("");
  source.set("clone", Json::object({{"git", address}, {"rev", base}, {"into", top}}));
  if (!patch.empty()) write_file(bundle_ / "patches" / (base + ".patch"), patch);
  contents_.push_back(
      fmt::format("the revision {} of {}{}", base.substr(0, 12), address,
                  patch.empty() ? "" : fmt::format(", with local changes ({})", format_bytes(patch.size()))));
  for (const auto& file : wanted_untracked_files(top)) add_file(file);
  cloned_.push_back(top);
  moved_.push_back(top);
}

void Collection::add_source(const fs::path& directory) {
  if (is_of_the_system(directory) || !is_folder(directory)) return;
  const fs::path top = resolve(directory, trim(git::ask(directory, {"rev-parse", "--show-cdup"}).value_or("")));
  trees_.push_back(top);
  Json& source = sources_.push(git::describe(directory).to_json());
  if (is_covered(directory) || detect_system(place_of(directory))) return;
  if (source["revision"].is_null()) {
    if (!copy_if_small(directory, plain_files(directory))) leave_out(directory, "it is over 32 MiB, and not in git");
    return;
  }
  // A project may reach above its own directory, as llvm/ does.
  if (copy_if_small(top, files_by_git(top))) return;
  const std::string address =
      without_credentials(std::string(trim(git::ask(top, {"config", "remote.origin.url"}).value_or(""))));
  if (!address.empty())
    add_revision(top, address, source);
  else if (!copy_if_small(directory, files_by_git(directory)))
    leave_out(directory, "it is over 32 MiB, and its repository has no origin");
}

void Collection::add_file(const fs::path& file) {
  if (!is_file(file) || is_of_the_system(file) || fs::exists(place_of(file))) return;
  if (is_covered(file) && git::ask(file.parent_path(), {"ls-files", "--error-unmatch", file})) return;
  const auto tree = std::ranges::find_if(trees_, [&](const fs::path& each) { return is_within(file, each); });
  const fs::path elsewhere = is_within(file, fs::current_path()) ? fs::current_path() : "/";
  if (!is_withheld(file, tree == trees_.end() ? elsewhere : *tree)) add_requested_file(file);
}

void Collection::add_requested_file(const fs::path& file) {
  if (fs::exists(place_of(file))) return;
  if (loose_bytes_ + fs::file_size(file) > largest_loose_total) {
    leave_out(file, "the files come to over 512 MiB");
    return;
  }
  loose_bytes_ += fs::file_size(file);
  fs::create_directories(place_of(file).parent_path());
  fs::copy_file(file, place_of(file));
  moved_.push_back(file);
  contents_.push_back(fmt::format("{} ({})", file.string(), format_bytes(fs::file_size(file))));
}

void Collection::add_directory(const fs::path& directory) {
  if (!is_folder(directory) || is_of_the_system(directory)) return;
  fs::create_directories(place_of(directory));
  if (directory != "/" && directory != "/tmp") moved_.push_back(directory);
}

}  // namespace pgo
