// From the command line to a session.
#pragma once

#include "driver/bundle/reader.hpp"
#include "driver/cli/commands.hpp"

namespace pgo::cli {

// A recipe, or a bundle's recipe, that has been read and found sound.
class OpenRecipe {
 public:
  // Without `will_run`, a bundle is unpacked into a temporary directory. `cures` is a patch for the recipe.
  explicit OpenRecipe(const Arguments& arguments, bool will_run = false, const Json& cures = {});
  OpenRecipe(const OpenRecipe&) = delete;
  OpenRecipe& operator=(const OpenRecipe&) = delete;
  ~OpenRecipe();

  Session& session() { return *session_; }
  const Bundle* bundle() const { return bundle_.get(); }

 private:
  void open_bundle(const Arguments& arguments, bool will_run, const Json& cures, Options& options);

  fs::path first_directory_ = fs::current_path();
  std::unique_ptr<TemporaryDirectory> scratch_;
  std::unique_ptr<Bundle> bundle_;
  std::unique_ptr<Recipe> recipe_;
  std::unique_ptr<Session> session_;
};

// The session of a work directory's last run, with its recipe and its options as they were.
class LastRun {
 public:
  // It changes to the directory in which that run was started.
  LastRun(const Arguments& arguments, const WorkDir& work, const RunResult& result);

  Session& session() { return *session_; }
  // Throws source-changed, since what is built from now on would be of other sources.
  void load_records();

 private:
  const RunResult& result_;
  std::unique_ptr<Recipe> recipe_;
  std::unique_ptr<Session> session_;
};

}  // namespace pgo::cli
