// Finds out which files in some directories a program reads, with no help from the program and at no cost to it.
//
// The kernel does not say which process it was, so the answer can include what an editor read meanwhile. Where the
// kernel runs out of watches or drops events, every file there counts as read.
#pragma once

#include <map>
#include <set>

#include "driver/util/files.hpp"
#include "driver/util/progress.hpp"

namespace pgo {

// It stands in for the caller's Progress, so that it collects the kernel's events whenever the caller waits.
class ReadWatch : public ForwardedProgress {
 public:
  struct Accesses {
    std::set<fs::path> read;     // files that were read before anything wrote to them, also by the links to them
    std::set<fs::path> written;  // files that were written before anything read them
    std::set<fs::path> changed;  // those of both that existed before, and were written
    std::set<fs::path> listed;   // directories
    std::set<fs::path> roots;    // of the watch
    Paths unwatched;             // directories whose files are all among `read`
  };

  // Watches the roots and the directories below them, except for those that `skip` prunes.
  ReadWatch(const std::set<fs::path>& roots, const std::function<bool(const fs::path&)>& skip, Progress& outer);

  // Ends the watch.
  const Accesses& accesses();

  void unwatched(const std::function<void()>& work) override;
  void tick() override;

 private:
  struct Queue {
    Descriptor events;
    std::map<int, fs::path> directories = {};
  };

  Paths directories_below(const std::set<fs::path>& roots, const std::function<bool(const fs::path&)>& skip);
  void collect_events(Queue& queue);
  void add_links_to_what_was_read();
  void classify(const fs::path& file, uint32_t event);

  std::vector<Queue> queues_;
  Paths unwatched_;
  Paths links_;
  std::set<fs::path> written_in_place_;
  int searches_for_a_reader_ = 0;
  Accesses accesses_;
};

}  // namespace pgo
