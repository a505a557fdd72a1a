#include "driver/launcher/precompiled_header.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "driver/launcher/capture.hpp"

namespace pgo {

PrecompiledHeader PrecompiledHeader::used_by(const Strings& command) {
  const auto flag = std::ranges::find(command, "-include-pch");
  return PrecompiledHeader(command.end() - flag > 2 && flag[1] == "-Xclang" ? flag[2] : "");
}

void PrecompiledHeader::describe(const std::string& key, const Strings& command) const {
  forget_description();
  append_file(description(), key + '\0' + join(command, {"\0", 1}));
}

std::string PrecompiledHeader::key() const {
  const std::string text = read_if_exists(description());
  return text.substr(0, text.find('\0'));
}

void PrecompiledHeader::defer() const {
  fs::remove(file_);
  append_file(file_, "");
}

void PrecompiledHeader::complete(JobSlot& slot) const {
  if (!is_file(file_) || fs::file_size(file_) > 0 || !is_file(description())) return;
  const std::string text = read_file(description());
  const Descriptor turn = slot.wait_for_turn(description(), 0);
  if (fs::file_size(file_) > 0) return;

  const auto words = split(text, '\0');
  Strings command(words.begin() + 1, words.end());
  const fs::path made = file_.string() + ".made";
  append(command, {"-o", made});
  if (const Captured result = capture(command); result.status != 0) {
    fmt::print(stderr, "{}", result.messages);
    return;
  }
  // Keep the old time, or Ninja would compile all users of the header again.
  fs::last_write_time(made, fs::last_write_time(file_));
  fs::rename(made, file_);
}

}  // namespace pgo
