#include "driver/build_system/wrapped/command_count.hpp"

namespace pgo {
namespace {

constexpr const char* total_name = "command-count";

}  // namespace

CommandCount::CommandCount(const fs::path& stage, Progress& outer)
    : ForwardedProgress(outer), stage_(stage), total_(load_json(stage / total_name).count()) {
  append_file(WrapperSettings{stage}.log(), "");
  log_.open(WrapperSettings{stage}.log());
  if (total_ > 0) return;
  for (const auto& other : list_directory(stage.parent_path()))
    total_ = std::max(total_, load_json(other / total_name).count());
}

void CommandCount::read_on() { begun_ += static_cast<uint64_t>(std::count(std::istreambuf_iterator(log_), {}, '\n')); }

void CommandCount::detail(std::string_view text) {
  read_on();
  const std::string total = begun_ <= total_ ? " of about " + format_count(total_) : "";
  const std::string count = fmt::format("command {}{}, ", format_count(begun_), total);
  ForwardedProgress::detail(text.empty() || begun_ == 0 ? std::string(text) : count + std::string(text));
}

void CommandCount::keep_total() {
  read_on();
  write_if_changed(stage_ / total_name, std::to_string(begun_));
}

}  // namespace pgo
