#include "driver/util/open_watch.hpp"

#include <fcntl.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace pgo {
namespace {

std::string bytes_of(const file_handle& handle) {
  return {reinterpret_cast<const char*>(&handle), sizeof handle + handle.handle_bytes};
}

std::optional<std::string> handle_of(const fs::path& file) {
  alignas(file_handle) std::array<char, sizeof(file_handle) + MAX_HANDLE_SZ> buffer{};
  auto* handle = reinterpret_cast<file_handle*>(buffer.data());
  handle->handle_bytes = MAX_HANDLE_SZ;
  int mount = 0;
  if (name_to_handle_at(AT_FDCWD, file.c_str(), handle, &mount, AT_SYMLINK_FOLLOW) != 0) return std::nullopt;
  return bytes_of(*handle);
}

}  // namespace

OpenWatch::OpenWatch(const Paths& files)
    : opens_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      starts_(fanotify_init(FAN_CLASS_NOTIF | FAN_REPORT_FID | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY)) {
  for (const auto& file : files) {
    // One event for each file is enough, and cannot overflow the queue.
    const int watch = inotify_add_watch(opens_.get(), file.c_str(), IN_OPEN | IN_ONESHOT);
    works_ = works_ && watch >= 0;
    watches_[file] = watch;
    const auto handle = handle_of(file);
    if (handle && fanotify_mark(starts_.get(), FAN_MARK_ADD, FAN_OPEN_EXEC, AT_FDCWD, file.c_str()) == 0)
      handles_[file] = *handle;
  }
}

bool OpenWatch::was_opened(const fs::path& file) {
  inotify_event event{};
  while (read(opens_.get(), &event, sizeof event) == sizeof event) {
    if ((event.mask & IN_OPEN) != 0) opened_.insert(event.wd);
  }
  return opened_.contains(watches_.at(file));
}

bool OpenWatch::was_never_started(const fs::path& file) {
  alignas(file_handle) std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = read(starts_.get(), buffer.data(), buffer.size())) > 0;) {
    fanotify_event_metadata event{};
    for (const char* at = buffer.data(); at < buffer.data() + size; at += event.event_len) {
      std::memcpy(&event, at, sizeof event);
      if ((event.mask & FAN_Q_OVERFLOW) != 0)
        handles_.clear();
      else
        started_.insert(
            bytes_of(*reinterpret_cast<const file_handle*>(at + sizeof event + sizeof(fanotify_event_info_fid))));
    }
  }
  return handles_.contains(file) && !started_.contains(handles_.at(file));
}

}  // namespace pgo
