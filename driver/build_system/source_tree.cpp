#include "driver/build_system/source_tree.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_set>

#include "driver/model/observations.hpp"
#include "driver/tools/git.hpp"
#include "driver/tools/prefix.hpp"
#include "driver/util/interrupt.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

using Type = SourceEntry::Type;

// For a directory outside the project. Beyond these it is data or an SDK, and is read where it is.
constexpr size_t most_files_to_adopt = 50'000;
constexpr uint64_t most_bytes_to_adopt = gibibyte;

// How long a build may go on before its first object or program, and after its last.
constexpr int64_t seconds_of_preparation = 60;
constexpr int64_t seconds_to_finish = 5;
constexpr int64_t seconds_to_link = 300;

std::string state_of(const struct stat& info) {
  return fmt::format("{} {}.{} {}.{}", info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                     info.st_ctim.tv_nsec);
}

bool is_worth_adopting(const fs::path& path) {
  if (is_of_the_system(path) || (is_folder(path) && watchable({path}).empty())) return false;
  std::error_code unreadable;
  size_t files = 0;
  uint64_t bytes = is_file(path) ? fs::file_size(path) : 0;
  for (fs::recursive_directory_iterator entry(path, unreadable); !unreadable && entry != fs::end(entry);
       entry.increment(unreadable)) {
    if (holds_no_inputs(entry->path())) entry.disable_recursion_pending();
    bytes += !entry->is_symlink() && entry->is_regular_file() ? entry->file_size() : 0;
    if (++files > most_files_to_adopt || bytes > most_bytes_to_adopt) return false;
  }
  return bytes <= most_bytes_to_adopt;
}

fs::path top_of_repository(const fs::path& source) {
  if (fs::exists(source / ".git")) return source;
  fs::path top = resolve(source, trim(git::ask(source, {"rev-parse", "--show-cdup"}).value_or("")));
  const bool is_its_own = top != source && fs::exists(top / ".git") && !watchable({top}).empty() &&
                          git::ask(source, {"ls-files", "--error-unmatch", "."});
  return is_its_own ? top : source;
}

// The paths such as ../common.mk that a build file names. One that is missing counts only if it is to be included.
Paths paths_leading_up(const std::string& text, const fs::path& from) {
  static const Pattern upwards(R"((\.\./)+[\w.+/-]+|^\w+ *:?= *\.\.[./]*$)");
  Paths paths;
  for (std::string_view line : split_lines(text)) {
    line = trim(line.substr(0, line.find('#')));
    if (!contains(line, "..") || contains(line, "cd ")) continue;
    for (const auto& match : upwards.find_all(line)) {
      const std::string_view word = match[0];
      const fs::path path = resolve(from, word.substr(word.find("..")));
      if (is_file(path) || is_folder(path) || line.starts_with("-include ")) paths.push_back(path);
    }
  }
  return paths;
}

fs::path common_directory(fs::path directory, const fs::path& path) {
  while (!is_within(path, directory)) directory = directory.parent_path();
  return directory;
}

// What to take along for the sake of a path outside the source: the whole of a larger project, or else one entry.
fs::path root_for(const fs::path& path, const fs::path& source) {
  fs::path common = common_directory(source, path);
  if (common == path) return common;
  fs::path entry = common / *path.lexically_relative(common).begin();
  const bool is_project = std::ranges::any_of(list_directory(common), [](const fs::path& file) {
    return has({"README", "LICENSE", "COPYING"}, file.stem().string());
  });
  return is_project && is_folder(entry) && is_worth_adopting(common) ? common : entry;
}

Paths roots_reached_from(const fs::path& source, const fs::path& top, const std::string& commands) {
  Paths reached = paths_leading_up(commands, source);
  for (const auto& file : list_directory(source)) {
    if (is_build_file(file)) append(reached, paths_leading_up(read_file(file), source));
  }
  Paths roots{top};
  for (size_t i = 0; i < reached.size(); ++i) {
    const fs::path path = reached[i];
    if (std::ranges::any_of(roots, [&](const fs::path& root) { return is_within(path, root); })) continue;
    const fs::path root = root_for(path, source);
    if (!is_worth_adopting(root) && (is_of_the_system(root) || is_within(source, root))) continue;
    if (is_within(top, root)) roots[0] = root;
    std::erase_if(roots, [&](const fs::path& other) { return other != root && is_within(other, root); });
    if (roots[0] != root) roots.push_back(root);
    if (is_build_file(path)) append(reached, paths_leading_up(read_file(path), source));
  }
  return roots;
}

class Lister {
 public:
  explicit Lister(const SourceTree& tree) : tree_(tree) {}

  std::vector<SourceEntry> list() {
    for (const auto& root : tree_.roots) {
      const fs::path name = root.lexically_relative(tree_.base);
      for (fs::path parent = name.parent_path(); !parent.empty(); parent = parent.parent_path())
        entries_.push_back({parent, Type::directory});
      if (root == tree_.roots[0] || is_worth_adopting(root))
        add_what_it_leads_to(name == "." ? "" : name.string());
      else
        entries_.push_back({name, Type::link, root});
    }
    drop_products();
    std::ranges::sort(entries_, {}, &SourceEntry::name);
    entries_.erase(std::ranges::unique(entries_).begin(), entries_.end());
    return std::move(entries_);
  }
  const Strings& left_out() const { return left_out_; }

  // After `list`. Without git, only its time can tell whether the user's own build wrote the file.
  bool may_be_a_product(const SourceEntry& entry) const {
    static const Strings inputs{".y",     ".l",  ".in", ".def", ".txt", ".json",
                                ".proto", ".py", ".pl", ".sh",  ".awk", ".m4"};
    const int64_t time = parse_integer<int64_t>(between(entry.state, " ", ".")).value_or(0);
    if (entry.type == Type::link || time < first_build_ - seconds_of_preparation) return false;
    if (is_file(path_of(entry.name + ".in"))) return true;
    // What came after the build is an edit, which must stay newer than what was generated from the file.
    return time < last_build_ ||
           (time <= last_build_ + seconds_to_finish && !has(inputs, fs::path(entry.name).extension().string()));
  }

 private:
  struct Binary {
    size_t index;
    int64_t time;
  };

  std::string path_of(const std::string& name) const { return tree_.base.native() + "/" + name; }

  void add_what_it_leads_to(const std::string& name) {
    struct stat info{};
    if (stat(path_of(name).c_str(), &info) != 0) return;
    if (S_ISREG(info.st_mode)) add_file(name, info);
    if (!S_ISDIR(info.st_mode)) return;
    followed_.push_back(fs::canonical(path_of(name)));
    add_directory(name, true);
    followed_.pop_back();
  }

  void add_directory(const std::string& name, bool is_root) {
    throw_if_interrupted();
    Strings children;
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(path_of(name), unreadable))
      children.push_back(entry.path().filename());
    const bool had_children = !children.empty();
    for (const auto& store : tree_.stores) {
      if (store.parent_path() == resolve(tree_.base, name)) std::erase(children, store.filename().string());
    }
    if (!is_root && had_children && children.empty()) return;
    const bool has_cache = has(children, "CMakeCache.txt");
    const bool is_built_in_place = has_cache && has(children, "CMakeLists.txt");
    const bool is_a_build = has(children, work_directory_marker) || has(children, "meson-private") || has_cache;
    if (!is_root && is_a_build && !is_built_in_place) {
      if (has(tree_.prebuilt, name))
        entries_.push_back({name, Type::link, path_of(name)});
      else if (!has(children, work_directory_marker))
        left_out_.push_back(name);
      return;
    }
    static const Strings of_cmake{"CMakeCache.txt", "CMakeFiles", "cmake_install.cmake", "Makefile", "build.ninja"};
    if (!is_root && is_built_in_place)
      std::erase_if(children, [](const std::string& child) { return has(of_cmake, child); });
    if (!name.empty()) entries_.push_back({name, Type::directory});
    for (const auto& child : children) add(name.empty() ? child : fmt::format("{}/{}", name, child), child);
  }

  void add(const std::string& name, const std::string& last_part) {
    static const Strings made_by_tools{".libs", ".deps", "autom4te.cache", "__pycache__"};
    struct stat info{};
    if (lstat(path_of(name).c_str(), &info) != 0) return;
    if (last_part == ".git")
      add_repository(name);
    else if (S_ISLNK(info.st_mode))
      add_link(name);
    else if (S_ISREG(info.st_mode))
      add_file(name, info);
    else if (S_ISDIR(info.st_mode) && !has(made_by_tools, last_part))
      add_directory(name, false);
  }

  // Git then sees the copy as its work tree.
  void add_repository(const std::string& name) {
    const fs::path path = path_of(name);
    const std::string pointer = is_file(path) ? read_file(path) : "";
    entries_.push_back({name, Type::link,
                        pointer.empty() ? path : resolve(path.parent_path(), trim(between(pointer, "gitdir:", "\n")))});
  }

  void add_link(const std::string& name) {
    const fs::path link = path_of(name);
    const fs::path written = fs::read_symlink(link);
    const fs::path target = resolve(link.parent_path(), written);
    if (std::ranges::any_of(tree_.roots, [&](const fs::path& root) { return is_within(target, root); })) {
      entries_.push_back(
          {name, Type::link, written.is_relative() ? written : target.lexically_relative(link.parent_path())});
      return;
    }
    std::error_code dangling;
    const fs::path real = fs::canonical(link, dangling);
    const auto leads_back = [&](const fs::path& followed) { return is_within(followed, real); };
    if (!dangling && std::ranges::none_of(followed_, leads_back) && is_worth_adopting(real))
      add_what_it_leads_to(name);
    else
      entries_.push_back({name, Type::link, dangling ? target : real});
  }

  void add_file(const std::string& name, const struct stat& info) {
    static const Strings endings{".o", ".lo", ".la", ".gch", ".gcda", ".gcno"};
    const std::string_view file = std::string_view(name).substr(name.rfind('/') + 1);
    const std::string_view ending = file.substr(std::min(file.rfind('.'), file.size()));
    const bool is_executable = (info.st_mode & S_IXUSR) != 0;
    const Binary binary{entries_.size(), info.st_mtim.tv_sec};
    if (ending == ".a" || ending == ".so" || contains(file, ".so."))
      libraries_.push_back(binary);
    else if (has(endings, ending) || file == "config.status" || file == "config.cache" ||
             (is_executable && is_elf(name)))
      products_.push_back(binary);
    entries_.push_back({name, is_executable ? Type::program : Type::file, state_of(info)});
  }

  bool is_elf(const std::string& name) const {
    return access(path_of(name).c_str(), R_OK) == 0 && read_file(path_of(name), 4) == "\177ELF";
  }

  // A library that is older or much newer than all of the user's objects and programs was not built with them.
  void drop_products() {
    if (products_.empty()) return;
    const Strings names = git::tracked_files(tree_.roots[0]);
    const std::unordered_set<std::string> tracked(names.begin(), names.end());
    const auto is_tracked = [&](const Binary& binary) {
      return tracked.contains(fs::path(path_of(entries_[binary.index].name)).lexically_relative(tree_.roots[0]));
    };
    std::erase_if(products_, [&](const Binary& each) {
      return is_tracked(each) || has(tree_.prebuilt, entries_[each.index].name);
    });
    if (products_.empty()) return;
    for (const auto& product : products_) {
      if (const std::string& name = entries_[product.index].name; name.ends_with("config.status"))
        left_out_.push_back(name);
    }
    first_build_ = std::ranges::min(products_, {}, &Binary::time).time - 1;
    last_build_ = std::ranges::max(products_, {}, &Binary::time).time;
    for (const Binary& library : libraries_) {
      const std::string& name = entries_[library.index].name;
      const bool was_built_with_them = library.time >= first_build_ && library.time <= last_build_ + seconds_to_link;
      if (!was_built_with_them || is_tracked(library) || has(tree_.prebuilt, name)) continue;
      products_.push_back(library);
      left_out_.push_back(name);
    }
    for (const auto& product : products_) entries_[product.index].name.clear();
    std::erase_if(entries_, [](const SourceEntry& entry) { return entry.name.empty(); });
  }

  const SourceTree& tree_;
  std::vector<SourceEntry> entries_;
  Paths followed_;
  Strings left_out_;
  std::vector<Binary> products_;
  std::vector<Binary> libraries_;
  int64_t first_build_ = INT64_MAX;
  int64_t last_build_ = 0;
};

}  // namespace

uint64_t SourceEntry::size() const {
  return type == Type::link ? 0 : parse_integer<uint64_t>(between(state, "", " ")).value_or(0);
}

bool is_of_the_system(const fs::path& path) {
  const auto holds_it = [&](const char* top) { return is_within(path, top); };
  return !is_within(path, "/usr/src") && !is_within(path, "/usr/local/src") &&
         std::ranges::any_of(
             std::array{"/usr", "/etc", "/dev", "/proc", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64"},
             holds_it);
}

bool is_build_file(const fs::path& file) {
  static const Strings names{"Makefile",       "makefile",    "GNUmakefile", "Makefile.am",
                             "CMakeLists.txt", "meson.build", "SConstruct",  "setup.py"};
  return is_file(file) && (has(names, file.filename().string()) || has({".mk", ".sh"}, file.extension().string()));
}

bool is_makefile(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return contains(file, "akefile") || file.ends_with(".mk") || file.ends_with(".mak") || file.ends_with(".sh");
}

std::string state_of_file(const fs::path& path) {
  struct stat info{};
  return stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) ? state_of(info) : "";
}

SourceTree SourceTree::of(const fs::path& source, const std::string& commands) {
  const fs::path top = top_of_repository(source);
  SourceTree tree{source, roots_reached_from(source, top, commands), top, fs::exists(top / ".git") ? top / ".git" : ""};
  for (const auto& root : tree.roots) tree.base = common_directory(tree.base, root);
  return tree;
}

std::vector<SourceEntry> SourceTree::list(Strings* left_out) const {
  Lister lister(*this);
  std::vector<SourceEntry> entries = lister.list();
  if (left_out != nullptr) *left_out = lister.left_out();
  return entries;
}

bool SourceTree::is_installed(std::string_view name) const {
  return !prefix.empty() && is_within(base / name, prefix) && is_as_installed(prefix, base / name);
}

Strings SourceTree::possible_products() const {
  Strings names;
  if (!repository.empty()) {
    const fs::path top = repository.parent_path();
    for (const auto& name : git::ignored_files(top)) names.push_back((top / name).lexically_relative(base));
    return names;
  }
  Lister lister(*this);
  for (const auto& entry : lister.list()) {
    if (lister.may_be_a_product(entry)) names.push_back(entry.name);
  }
  return names;
}

Json SourceTree::to_json() const {
  return Json::object({{"source", source},
                       {"roots", roots},
                       {"base", base},
                       {"repository", repository},
                       {"prebuilt", prebuilt},
                       {"stores", stores},
                       {"prefix", prefix}});
}

SourceTree SourceTree::from_json(const Json& json) {
  return {json["source"].text(),    json["roots"].paths(),  json["base"].text(),  json["repository"].text(),
          json["prebuilt"].texts(), json["stores"].paths(), json["prefix"].text()};
}

}  // namespace pgo
