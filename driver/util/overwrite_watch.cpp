#include "driver/util/overwrite_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace pgo {

OverwriteWatch::OverwriteWatch() : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {}

// The kernel merges equal events that follow each other, so the opens are asked for to keep the closes apart.
void OverwriteWatch::watch(const fs::path& directory) const {
  inotify_add_watch(events_.get(), directory.c_str(), IN_CREATE | IN_OPEN | IN_CLOSE_WRITE);
}

void OverwriteWatch::look() {
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (size_t at = 0; at < static_cast<size_t>(size); at += sizeof event + event.len) {
      std::memcpy(&event, &buffer.at(at), sizeof event);
      new_files_ += (event.mask & IN_CREATE) != 0 ? 1 : 0;
      finished_writes_ += (event.mask & IN_CLOSE_WRITE) != 0 ? 1 : 0;
    }
  }
}

}  // namespace pgo
