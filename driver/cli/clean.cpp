#include "driver/cli/commands.hpp"
#include "driver/report/style.hpp"

namespace pgo::cli {

ExitStatus clean(const Arguments& arguments) {
  const WorkDir work = find_work_dir(arguments);
  const std::string name = short_path(work.root());
  Strings left;
  if (!fs::exists(work.root()) || (is_folder(work.root()) && fs::is_empty(work.root()))) {
    say(fmt::format("Nothing to clean in {}.\n", name));
  } else {
    for (const auto& path : work.clean()) left.push_back(short_path(path));
    std::error_code not_empty;
    if (arguments.work_dir.empty()) fs::remove(WorkDir::default_parent(), not_empty);
    say(left.empty() ? fmt::format("Removed {}.\n", name)
                     : fmt::format("Cleaned {}, except for what pgo-driver did not make: {}\n", name, join_some(left)));
  }
  if (arguments.json) print_json(arguments, {}, Json::object({{"work_dir", work.root()}, {"kept", left}}));
  return ExitStatus::done;
}

}  // namespace pgo::cli
