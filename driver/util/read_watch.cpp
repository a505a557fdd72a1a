#include "driver/util/read_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "driver/util/interrupt.hpp"

namespace pgo {
namespace {

// A queue holds 16,384 events, and one walk through a tree makes two for each directory.
constexpr size_t directories_per_queue = 1500;
// A search goes through the open files of every process, so only a few are made.
constexpr int most_searches_for_a_reader = 8;

bool is_open_only_for_reading(const fs::path& file) {
  std::error_code gone;
  for (const auto& process : fs::directory_iterator("/proc", gone)) {
    for (fs::directory_iterator open(process.path() / "fd", gone); !gone && open != fs::end(open);
         open.increment(gone)) {
      const std::string target = fs::read_symlink(*open, gone);
      const bool is_it = target == file || target == file.string() + " (deleted)";
      // The link's permissions are those with which the file was opened.
      if (is_it && (fs::symlink_status(*open, gone).permissions() & fs::perms::owner_write) == fs::perms::none)
        return true;
    }
  }
  return false;
}

}  // namespace

ReadWatch::ReadWatch(const std::set<fs::path>& roots, const std::function<bool(const fs::path&)>& skip, Progress& outer)
    : ForwardedProgress(outer) {
  accesses_.roots = roots;
  // Listing a directory is an event too, so all are listed before the first is watched.
  Paths all;
  outer.unwatched([&] { all = directories_below(roots, skip); });
  // A directory's parent is told of it too, so each queue gets whole subtrees.
  std::ranges::sort(all);
  bool has_run_out = false;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i % directories_per_queue == 0) {
      // When the user has no more queues, the last one takes the rest.
      Descriptor events(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
      if (events.get() >= 0 || queues_.empty()) queues_.push_back({std::move(events)});
    }
    // A database is opened for writing, even if it is only read.
    const uint32_t wanted = IN_CLOSE | IN_MODIFY | IN_CREATE | IN_MOVED_TO;
    const int watch = inotify_add_watch(queues_.back().events.get(), all[i].c_str(), wanted);
    has_run_out = has_run_out || (watch < 0 && errno == ENOSPC);
    if (watch < 0)
      unwatched_.push_back(all[i]);
    else
      queues_.back().directories.try_emplace(watch, all[i]);
  }
  if (has_run_out)
    outer.note("the kernel is out of watches, so more files count as inputs; the limit is fs.inotify.max_user_watches");
}

// With the roots. It notes the links on the way.
Paths ReadWatch::directories_below(const std::set<fs::path>& roots, const std::function<bool(const fs::path&)>& skip) {
  Paths all(roots.begin(), roots.end());
  for (size_t i = 0; i < all.size(); ++i) {
    throw_if_interrupted();
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(all[i], unreadable)) {
      if (entry.is_symlink(unreadable))
        links_.push_back(entry);
      else if (entry.is_directory(unreadable) && !roots.contains(entry) && !skip(entry))
        all.push_back(entry);
    }
  }
  return all;
}

void ReadWatch::collect_events(Queue& queue) {
  alignas(inotify_event) std::array<char, 1U << 16U> buffer;
  for (ssize_t size = 0; (size = read(queue.events.get(), buffer.data(), buffer.size())) > 0;) {
    throw_if_interrupted();
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(at);
      at += sizeof event + event.len;
      if ((event.mask & IN_Q_OVERFLOW) != 0) {
        for (const auto& [watch, directory] : queue.directories) unwatched_.push_back(directory);
        queue.events = Descriptor();
        return;
      }
      const auto directory = queue.directories.find(event.wd);
      if (directory == queue.directories.end()) continue;
      if (event.len == 0) {
        accesses_.listed.insert(directory->second);
        continue;
      }
      if ((event.mask & IN_ISDIR) == 0) classify(directory->second / static_cast<const char*>(event.name), event.mask);
    }
  }
}

void ReadWatch::classify(const fs::path& file, uint32_t event) {
  const bool is_write = (event & (IN_MODIFY | IN_CREATE | IN_MOVED_TO)) != 0;
  if (accesses_.read.contains(file)) {
    if (is_write) accesses_.changed.insert(file);
    return;
  }
  if (accesses_.written.contains(file)) {
    // The driver's own log may be there too, which stays open.
    if ((event & IN_CLOSE_WRITE) != 0 && written_in_place_.contains(file)) accesses_.changed.insert(file);
    return;
  }
  const bool may_be_an_edit =
      (event & (IN_MODIFY | IN_MOVED_TO)) != 0 && searches_for_a_reader_++ < most_searches_for_a_reader;
  const bool is_edited_under_a_reader = may_be_an_edit && is_open_only_for_reading(file);
  (is_write && !is_edited_under_a_reader ? accesses_.written : accesses_.read).insert(file);
  if (is_edited_under_a_reader) accesses_.changed.insert(file);
  if ((event & IN_MODIFY) != 0) written_in_place_.insert(file);
}

// The kernel names only the file itself. A link that comes to lead elsewhere changes what is read all the same.
void ReadWatch::add_links_to_what_was_read() {
  Paths names;
  for (const auto& link : std::exchange(links_, {})) {
    std::error_code gone;
    fs::path target = resolve(link.parent_path(), fs::read_symlink(link, gone));
    if (fs::is_symlink(target, gone)) target = fs::canonical(target, gone);
    if (gone || is_within(link, target)) continue;
    for (auto file = accesses_.read.lower_bound(target); file != accesses_.read.end() && is_within(*file, target);
         ++file)
      names.push_back(resolve(link, file->lexically_relative(target)));
  }
  accesses_.read.insert(names.begin(), names.end());
}

const ReadWatch::Accesses& ReadWatch::accesses() {
  for (auto& queue : queues_) collect_events(queue);
  queues_.clear();
  for (const auto& directory : std::exchange(unwatched_, {})) {
    throw_if_interrupted();
    accesses_.listed.insert(directory);
    accesses_.unwatched.push_back(directory);
    for (const auto& file : list_directory(directory)) {
      if (is_file(file) && !accesses_.written.contains(file)) accesses_.read.insert(file);
    }
  }
  add_links_to_what_was_read();
  return accesses_;
}

void ReadWatch::unwatched(const std::function<void()>& work) {
  for (auto& queue : queues_) collect_events(queue);
  ForwardedProgress::unwatched(work);
  std::array<char, 1U << 16U> discarded;
  for (const auto& queue : queues_) {
    while (read(queue.events.get(), discarded.data(), discarded.size()) > 0) throw_if_interrupted();
  }
}

void ReadWatch::tick() {
  for (auto& queue : queues_) collect_events(queue);
  ForwardedProgress::tick();
}

}  // namespace pgo
