#include "driver/util/open_watch.hpp"

#include <sys/inotify.h>
#include <unistd.h>

namespace pgo {

OpenWatch::OpenWatch(const Paths& files) : events_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  // One event for each file is enough, and cannot overflow the queue.
  for (const auto& file : files) {
    const int watch = inotify_add_watch(events_.get(), file.c_str(), IN_OPEN | IN_ONESHOT);
    works_ = works_ && watch >= 0;
    watches_[file] = watch;
  }
}

bool OpenWatch::was_opened(const fs::path& file) {
  inotify_event event{};
  while (read(events_.get(), &event, sizeof event) == sizeof event) {
    if ((event.mask & IN_OPEN) != 0) opened_.insert(event.wd);
  }
  return opened_.contains(watches_.at(file));
}

}  // namespace pgo
