#include "driver/util/read_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <deque>

namespace pgo {
namespace {

// Enough for llvm-project, and far below the kernel's usual limit for a user.
constexpr size_t most_directories = 20'000;

}  // namespace

ReadWatch::ReadWatch(const std::set<fs::path>& roots, const std::function<bool(const fs::path&)>& skip, Progress& outer)
    : outer_(outer), events_(roots.empty() ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  // Listing a directory is an event too, so all are listed before the first is watched.
  Paths all;
  for (std::deque<fs::path> open(roots.begin(), roots.end()); !open.empty() && all.size() < most_directories;) {
    const fs::path directory = all.emplace_back(open.front());
    open.pop_front();
    std::error_code unreadable;
    for (const auto& entry : fs::directory_iterator(directory, unreadable)) {
      if (!entry.is_symlink(unreadable) && entry.is_directory(unreadable) && !roots.contains(entry) &&
          !entry.path().filename().string().starts_with('.') && !skip(entry))
        open.push_back(entry);
    }
  }
  for (const auto& directory : all) {
    const uint32_t wanted = IN_CLOSE_NOWRITE | IN_MODIFY | IN_CREATE | IN_MOVED_TO;
    directories_.try_emplace(inotify_add_watch(events_.get(), directory.c_str(), wanted), directory);
  }
  directories_.erase(-1);
}

const ReadWatch::Accesses& ReadWatch::accesses() {
  alignas(inotify_event) std::array<char, 1U << 16U> buffer;
  for (ssize_t size = 0; (size = read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    for (const char* at = buffer.data(); at < buffer.data() + size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(at);
      at += sizeof event + event.len;
      if ((event.mask & IN_Q_OVERFLOW) != 0) assume_all_were_read();
      const auto directory = directories_.find(event.wd);
      if (directory == directories_.end()) continue;
      if (event.len == 0) {
        accesses_.listed.insert(directory->second);
        continue;
      }
      const fs::path file = directory->second / static_cast<const char*>(event.name);
      if ((event.mask & IN_ISDIR) != 0 || accesses_.read.contains(file) || accesses_.written.contains(file)) continue;
      ((event.mask & IN_CLOSE_NOWRITE) != 0 ? accesses_.read : accesses_.written).insert(file);
    }
  }
  return accesses_;
}

// The kernel has dropped events, and a read that is missed would leave a stale result.
void ReadWatch::assume_all_were_read() {
  for (const auto& [watch, directory] : directories_) {
    for (const auto& file : list_directory(directory)) {
      if (is_file(file) && !accesses_.written.contains(file)) accesses_.read.insert(file);
    }
  }
}

void ReadWatch::allow_others_until_a_write() {
  allows_others_ = accesses().written.empty();
  outer_.allow_others(allows_others_);
}

void ReadWatch::tick() {
  accesses();
  if (allows_others_ && !accesses_.written.empty()) allow_others_until_a_write();
  outer_.tick();
}

}  // namespace pgo
