#include "driver/util/command.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "driver/util/shell.hpp"

namespace pgo {

void overlay(Environment& base, const Environment& changes) {
  for (const auto& [name, value] : changes) base[name] = value;
}

std::optional<std::string> environment_value(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  return value;
}

std::vector<char*> c_strings(Strings& strings) {
  std::vector<char*> pointers;
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

void replace_process(Strings argv) {
  execvp(argv.at(0).c_str(), c_strings(argv).data());
  fmt::print(stderr, "cannot run {}: {}\n", argv[0], std::strerror(errno));
  _exit(127);
}

std::optional<fs::path> find_helper(std::string_view name) {
  const fs::path home = own_executable().parent_path();
  for (const fs::path& directory : {home, home.parent_path() / "libexec/pgo-driver"}) {
    if (is_program(directory / name)) return directory / name;
  }
  return std::nullopt;
}

Strings Command::full_environment() const {
  Environment all = env;
  // Make, unlike a shell, believes this variable.
  if (!cwd.empty()) all.try_emplace("PWD", resolve(fs::current_path(), cwd));
  Strings lines;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string line = *entry;
    if (!all.contains(line.substr(0, line.find('=')))) lines.push_back(line);
  }
  for (const auto& [name, value] : all) {
    if (value) lines.push_back(name + "=" + *value);
  }
  return lines;
}

std::optional<fs::path> Command::program() const {
  const std::string& name = argv.at(0);
  if (contains(name, "/")) return fs::absolute(cwd / name);
  const auto path = env.find("PATH");
  return path == env.end() ? find_program(name) : find_program(name, path->second.value_or(""));
}

std::string Command::to_shell() const {
  Strings unset;
  Strings assigned;
  for (const auto& [name, value] : env) {
    if (value)
      assigned.push_back(name + "=" + *value);
    else if (environment_value(name))
      append(unset, {"-u", name});
  }
  const Strings launcher = unset.empty() && assigned.empty() ? Strings{} : Strings{"env"};
  std::string line = shell_join(concatenated({launcher, unset, assigned, argv}));
  if (!input.empty()) line += " < " + shell_quote(input.string());
  return cwd.empty() ? line : fmt::format("(cd {} && {})", shell_quote(cwd.string()), line);
}

}  // namespace pgo
