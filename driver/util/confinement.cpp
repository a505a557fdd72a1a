#include "driver/util/confinement.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/util/command.hpp"

namespace pgo {
namespace {

// A machine that runs containers has hundreds of mounts further down.
constexpr int deepest_overlay = 3;
// LANDLOCK_ACCESS_FS_REFER and _TRUNCATE, which older headers lack.
constexpr uint64_t landlock_refer = 1U << 13U;
constexpr uint64_t landlock_truncate = 1U << 14U;

Paths exceptions;
// Before Linux 6.7, inotify reports nothing about a file that is read through an overlay.
bool overlays_hide_reads = false;

long checked(long result, std::string_view action, const fs::path& path = {}) {
  if (result < 0) throw_errno(action, path);
  return result;
}

long landlock_version() { return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION); }

void refuse_writes_outside(const Paths& writable) {
  const uint64_t to_files = LANDLOCK_ACCESS_FS_WRITE_FILE | (landlock_version() >= 3 ? landlock_truncate : 0);
  const uint64_t all = to_files | landlock_refer | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                       LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG |
                       LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
                       LANDLOCK_ACCESS_FS_MAKE_SYM;
  const Descriptor rules(
      static_cast<int>(checked(syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0), "cannot use Landlock")));
  for (const auto& path : writable) {
    const Descriptor place(path, O_PATH);
    const landlock_path_beneath_attr rule{is_folder(path) ? all : to_files, place.get()};
    checked(syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0), "cannot allow", path);
  }
  checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot give up privileges");
  checked(syscall(SYS_landlock_restrict_self, rules.get(), 0), "cannot use Landlock");
}

// Returns whether that took a user namespace too.
bool enter_mount_namespace() {
  if (unshare(CLONE_NEWNS) == 0) return false;
  // Under fakeroot, the C library's answers are not the kernel's.
  const long user = syscall(SYS_geteuid);
  const long group = syscall(SYS_getegid);
  checked(unshare(CLONE_NEWUSER | CLONE_NEWNS), "cannot make a namespace");
  append_file("/proc/self/setgroups", "deny");
  append_file("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  append_file("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
  return true;
}

Paths mount_points() {
  Paths points;
  for_each_line("/proc/self/mountinfo",
                [&](std::string_view line) { points.emplace_back(replace_all(split(line, ' ').at(4), "\\040", " ")); });
  return points;
}

// An overlay would hide the mounts below it, so a directory that has any gives way to its subdirectories.
void find_places_for_overlays(const fs::path& directory, const Paths& mounts, int depth, Paths& places) {
  // These hold devices and sockets, which do not work through an overlay.
  if (has({"/dev", "/proc", "/run", "/sys"}, directory.string())) return;
  const auto is_below = [&](const fs::path& mount) { return mount != directory && is_within(mount, directory); };
  if (std::ranges::none_of(mounts, is_below)) {
    struct statvfs system{};
    if (statvfs(directory.c_str(), &system) == 0 && (system.f_flag & ST_RDONLY) == 0) places.push_back(directory);
    return;
  }
  if (depth == deepest_overlay) return;
  for (const auto& entry : list_directory(directory)) {
    if (std::error_code unreadable; fs::is_directory(fs::symlink_status(entry, unreadable)))
      find_places_for_overlays(entry, mounts, depth + 1, places);
  }
}

// A mount of a path as it is now, which can be put back over whatever comes to cover it.
struct SavedMount {
  explicit SavedMount(const fs::path& saved)
      : path(saved),
        tree(static_cast<int>(
            checked(open_tree(AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE),
                    "cannot bind", path))) {}
  void put_back() const {
    checked(move_mount(tree.get(), "", AT_FDCWD, path.c_str(), MOVE_MOUNT_F_EMPTY_PATH), "cannot bind", path);
  }

  fs::path path;
  Descriptor tree;
};

// A place that cannot have an overlay stays read-only.
void mount_overlays(const Paths& places, const fs::path& own_directory, bool is_in_user_namespace) {
  // Paths go by descriptor: the overlays will cover them, and a comma would end the option.
  const auto name = [](const Descriptor& directory) { return fmt::format("/proc/self/fd/{}", directory.get()); };
  const Descriptor own(own_directory, O_PATH);
  const fs::path scratch = fresh_directory(fs::path(name(own)) / "work" / std::to_string(getpid()));
  size_t count = 0;
  for (const auto& place : places) {
    // Another program's temporary directory may have gone since it was listed.
    const Descriptor below(open(place.c_str(), O_PATH | O_CLOEXEC));
    if (below.get() < 0) continue;
    const fs::path upper = fs::path(name(own)) / "files" / place.relative_path();
    if (fs::create_directories(upper))
      fs::permissions(upper, fs::status(name(below)).permissions() | fs::perms::owner_all);
    // In a user namespace, the overlay cannot copy up a directory of root's by itself.
    for (const fs::path temporary : {environment_value("TMPDIR").value_or("/tmp"), std::string("/var/tmp")}) {
      if (is_in_user_namespace && is_within(temporary, place))
        fs::create_directories(resolve(upper, temporary.lexically_relative(place)));
    }
    const Descriptor above(upper, O_PATH);
    const Descriptor work(fresh_directory(scratch / std::to_string(++count)), O_PATH);
    // Without "volatile", the end of each command would wait for the whole disk to be written.
    const std::string options =
        fmt::format("lowerdir={},upperdir={},workdir={},volatile,index=off,metacopy=off{}", name(below), name(above),
                    name(work), is_in_user_namespace ? ",userxattr" : "");
    mount("overlay", place.c_str(), "overlay", 0, options.c_str());
  }
}

void divert_writes_outside(const Paths& writable, const Paths& read_only, const fs::path& own_directory) {
  const fs::path here = fs::current_path();
  const bool is_in_user_namespace = enter_mount_namespace();
  checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "cannot make the mounts private");
  Paths places;
  find_places_for_overlays("/", mount_points(), 0, places);

  const SavedMount own(own_directory);
  const std::vector<SavedMount> kept(writable.begin(), writable.end());
  mount_attr attributes{};
  attributes.attr_set = MOUNT_ATTR_RDONLY;
  checked(mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &attributes, sizeof attributes), "cannot protect", "/");
  const std::vector<SavedMount> frozen(read_only.begin(), read_only.end());

  own.put_back();
  mount_overlays(places, own_directory, is_in_user_namespace);
  for (const auto& each : frozen) each.put_back();
  for (const auto& each : kept) each.put_back();
  fs::current_path(here);
}

// Those that exist, without links in them, and without those that lie inside another.
Paths outermost(const Paths& paths) {
  std::set<fs::path> sorted;
  for (const auto& path : paths) {
    if (std::error_code missing; fs::exists(path, missing)) sorted.insert(fs::canonical(path));
  }
  Paths result;
  for (const auto& path : sorted) {
    if (result.empty() || !is_within(path, result.back())) result.push_back(path);
  }
  return result;
}

// Programs use these by habit, whatever TMPDIR says. They are open unless the user's own files are there.
Paths temporary_directories(Paths users_own) {
  users_own.push_back(fs::current_path());
  Paths open{"/tmp", "/var/tmp"};
  std::erase_if(open, [&](const fs::path& top) {
    return std::ranges::any_of(users_own, [&](const fs::path& own) { return is_within(own, top); });
  });
  return open;
}

bool can_divert(const fs::path& directory) {
  const fs::path place = fresh_directory(temporary_name_for(directory / "probe"));
  const Confinement probe{fresh_directory(place / "own")};
  append_file(place / "to-read", "");
  const Descriptor reads(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  inotify_add_watch(reads.get(), place.c_str(), IN_CLOSE_NOWRITE);
  const pid_t child = fork();
  if (child == 0) {
    try {
      probe.enter(Confinement::Means::diversion);
      read_file(place / "to-read");
      append_file(place / "written", "");
    } catch (...) {
      _exit(1);
    }
    _exit(0);
  }
  int status = 1;
  waitpid(child, &status, 0);
  std::array<char, 4096> events{};
  const ssize_t size = std::max<ssize_t>(read(reads.get(), events.data(), events.size()), 0);
  overlays_hide_reads = !contains({events.data(), static_cast<size_t>(size)}, "to-read");
  const bool works = status == 0 && !fs::exists(place / "written");
  remove_tree(place);
  return works;
}

}  // namespace

void Confinement::always_allow(Paths directories) { exceptions = std::move(directories); }

const Paths& Confinement::always_allowed() { return exceptions; }

bool Confinement::diversion_hides_reads() { return overlays_hide_reads; }

bool Confinement::is_lifted() { return std::ranges::count(exceptions, "/") > 0; }

Confinement::Means Confinement::means() const {
  if (is_lifted()) return Means::none;
  fs::create_directories(directory);
  struct stat info{};
  stat(directory.c_str(), &info);
  static std::map<dev_t, bool> diverts;
  if (!diverts.contains(info.st_dev)) {
    // An exception that covers the probe would fail it.
    const Paths allowed = std::exchange(exceptions, {});
    diverts[info.st_dev] = can_divert(directory);
    exceptions = allowed;
  }
  if (diverts[info.st_dev]) return Means::diversion;
  // Its first version forbids moving a file to another directory, which most builds do.
  return landlock_version() >= 2 ? Means::refusal : Means::none;
}

void Confinement::enter(Means means) const {
  Paths open{"/dev", "/proc", environment_value("SSH_AUTH_SOCK").value_or("/dev")};
  append(open, writable);
  append(open, exceptions);
  if (is_lifted()) return;
  if (means == Means::diversion) {
    divert_writes_outside(outermost(open), overlays_hide_reads ? outermost(watched) : Paths{}, directory);
    return;
  }
  const fs::path home = environment_value("HOME").value_or("/nowhere");
  const auto redirect = [](const char* variable, const fs::path& place) {
    fs::create_directories(place);
    setenv(variable, place.c_str(), 1);
  };
  redirect("TMPDIR", directory / "tmp");
  if (has_own_home) unsetenv("XDG_CACHE_HOME");
  setenv("PYTHONUSERBASE", (home / ".local").c_str(), 0);
  if (has_own_home) redirect("HOME", diverted(home));
  if (means == Means::none) return;
  open.push_back(directory);
  Paths users_own = watched;
  append(users_own, {directory, home});
  append(open, temporary_directories(users_own));
  refuse_writes_outside(outermost(open));
}

Paths Confinement::diverted_below(const fs::path& top) const {
  Paths files;
  std::error_code missing;
  for (const auto& entry : fs::recursive_directory_iterator(diverted(top), missing)) {
    if (!fs::is_directory(entry.symlink_status()))
      files.push_back(top / entry.path().lexically_relative(diverted(top)));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace pgo
