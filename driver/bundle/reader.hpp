// A bundle that somebody else made, unpacked and ready to be run as a recipe.
#pragma once

#include "driver/engine/result.hpp"
#include "driver/recipe/snapshot.hpp"

namespace pgo {

class Bundle {
 public:
  static bool is_one(const std::string& recipe);
  // "app" for "app.bundle.tar.gz", with "-replay": a replay must not take over the first run's work directory.
  static std::string work_name(const fs::path& file);

  // Unpacks into `directory`, unless this very bundle is there. Throws invalid-recipe or newer-format.
  Bundle(const fs::path& file, const fs::path& directory);

  Restored recipe() const;
  // Tells the recipe of the sources that are to be cloned.
  void add_checkouts(Recipe& recipe) const;
  // Empty if it holds no profiles.
  fs::path profile_store() const;
  // The first run's major version, if that is installed here.
  std::string preferred_llvm() const;

  // {"original", "now", "reproduced", "differences"}
  Json compare(const RunResult& replay) const;

 private:
  fs::path top_;
  Json manifest_;
};

std::string describe_replay(const Json& comparison);

}  // namespace pgo
