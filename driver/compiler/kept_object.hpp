// What a compile made and read, kept so that the same compile in the next build need not run.
#pragma once

#include "driver/project/project_model.hpp"
#include "driver/util/json.hpp"

namespace pgo {

class KeptObject {
 public:
  // The directory's name stands for the command.
  explicit KeptObject(fs::path directory) : directory_(std::move(directory)) {}

  // Puts the outputs back, unless an input has changed. They keep their times if `keeps_times` and no input is newer.
  bool restore(bool keeps_times) const;
  // After a compile that began at `start`, as `change_time` gives it. The object and the source come first.
  // Without outputs, only the inputs are noted.
  void keep(const Paths& outputs, const Paths& inputs, int64_t start) const;
  // Its source, and the kept object with the other outputs beside it. Nothing if none is kept.
  std::optional<CompileCommand> compile() const;
  Strings inputs() const { return load_json(entry())["inputs"].keys(); }

 private:
  fs::path copy_of(const fs::path& output) const { return directory_ / output.filename(); }
  fs::path entry() const { return directory_ / "entry.json"; }

  fs::path directory_;
};

}  // namespace pgo
