// Finds out which files in some directories a program reads, with no help from the program and at no cost to it.
//
// The kernel does not say which process it was, so the answer can include what an editor read meanwhile. It is
// incomplete where the kernel runs out of watches, or the directories are too many.
#pragma once

#include <map>
#include <set>

#include "driver/util/files.hpp"
#include "driver/util/progress.hpp"

namespace pgo {

// It stands in for the caller's Progress, so that it collects the kernel's events whenever the caller waits.
class ReadWatch : public Progress {
 public:
  struct Accesses {
    std::set<fs::path> read;     // files that were read before anything wrote to them
    std::set<fs::path> written;  // files that were written before anything read them
    std::set<fs::path> listed;   // directories
  };

  // Watches the roots and the directories below them, except for hidden ones and those that `skip` prunes.
  ReadWatch(const std::set<fs::path>& roots, const std::function<bool(const fs::path&)>& skip, Progress& outer);

  const Accesses& accesses();
  // Lets other stages start until something writes into the watched directories, which they would share.
  void allow_others_until_a_write();

  void activity(std::string_view what) override { outer_.activity(what); }
  void advance(size_t done, size_t total) override { outer_.advance(done, total); }
  void note(std::string_view text) override { outer_.note(text); }
  void tick() override;

 private:
  void assume_all_were_read();
  Progress& outer_;
  Descriptor events_;
  std::map<int, fs::path> directories_;
  Accesses accesses_;
  bool allows_others_ = false;
};

}  // namespace pgo
