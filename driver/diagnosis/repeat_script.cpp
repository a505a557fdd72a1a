#include "driver/diagnosis/repeat_script.hpp"

#include "driver/util/pattern.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

// "/a/b-data" does not start with the path "/a/b".
bool starts_with_path(std::string_view text, const std::string& path) {
  return text.starts_with(path) && !mentions(text.substr(path.size(), 1), R"([\w.+-])");
}

}  // namespace

void RepeatScript::make_variable(const fs::path& directory, const std::string& variable) {
  places_[directory.string()] = {variable, ""};
  defaults_ += fmt::format("[ -n \"${0}\" ] || {0}={1}\n", variable, shell_quote(directory.string()));
}

void RepeatScript::relocate(const fs::path& path, const fs::path& name) {
  places_[path.string()] = {"here", "/" + name.string()};
}

std::string RepeatScript::with_places(std::string_view command) const {
  std::string result;
  bool is_quoted = false;
  while (!command.empty()) {
    const auto place =
        std::ranges::find_if(places_, [&](const auto& entry) { return starts_with_path(command, entry.first); });
    size_t length = !is_quoted && command[0] == '\\' ? 2 : 1;
    if (place == places_.end()) {
      is_quoted = is_quoted != (command[0] == '\'');
      result += command.substr(0, length);
    } else {
      const auto& [variable, rest] = place->second;
      // No variable is expanded between single quotes.
      result += fmt::format("{0}\"${1}\"{0}{2}", is_quoted ? "'" : "", variable, rest);
      length = place->first.size();
    }
    command.remove_prefix(std::min(length, command.size()));
  }
  return result;
}

std::string RepeatScript::text() const {
  std::string script = fmt::format(
      "#!/bin/sh\n# Repeats a fault, and fails for as long as the fault is there.\n# Cause: {}\n"
      "set -e\ncd \"$(dirname \"$0\")\"\nhere=$PWD\n{}\n",
      replace_all(summary_, "\n", " "), defaults_);
  for (const auto& command : commands_) script += with_places(command) + "\n";
  return script;
}

}  // namespace pgo
