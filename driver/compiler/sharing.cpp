#include "driver/compiler/sharing.hpp"

#include "driver/compiler/front_end_cache.hpp"
#include "driver/util/machine.hpp"

namespace pgo {

fs::path front_end_directory(const fs::path& shared) { return shared / "front-end"; }

void prepare_sharing(const fs::path& shared, const fs::path& lasting_cache, uint64_t limit, Environment& env) {
  const bool outlives_work = !lasting_cache.empty();
  const fs::path directory = outlives_work ? lasting_cache / "front-end-v1" : front_end_directory(shared);
  FrontEndCache(directory).make_room(std::min(limit, free_disk(directory) / 4));
  if (outlives_work)
    env[front_end_cache_variable] = directory;
  else if (environment_value(front_end_cache_variable))
    env[front_end_cache_variable] = std::nullopt;
}

Json sharing_statistics(const CompileCommands& commands) {
  Paths objects;
  for (const auto& command : commands) objects.push_back(command.object);
  return summarize_sharing(objects);
}

}  // namespace pgo
