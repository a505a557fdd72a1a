#include "driver/build_system/wrapped/make_install.hpp"

#include <unistd.h>

#include <algorithm>

#include "driver/tools/log_excerpt.hpp"

namespace pgo {
namespace {

// A rule may count on what /usr/local has. Each comes before its parent.
constexpr std::array usual_directories{"bin",     "sbin",           "etc",       "include", "lib/pkgconfig", "lib",
                                       "libexec", "share/man/man1", "share/man", "share",   "man/man1",      "man"};

// A tool names the first directory that it could not make, which may lie above the prefix.
bool is_about_the_real_prefix(const std::string& line, const StagingArea& area) {
  const std::string path = line.substr(std::min(line.find('/'), line.size()));
  const fs::path named = path.substr(0, std::min(path.find_first_of("':\""), path.find("\u2019")));
  return !contains(line, area.top.string()) &&
         (contains(line, area.prefix.string()) || (!named.empty() && is_within(area.prefix, named)));
}

// A Makefile may build again for another PREFIX.
void refuse_programs_that_name(const StagingArea& area) {
  for (const auto& file : files_below(area.root())) {
    if (read_file(file, 4) != "\177ELF" || !contains(read_file(file), area.root().string() + "/")) continue;
    fail(codes::tool_failed,
         fmt::format("an install rule ignores DESTDIR, and with another PREFIX it builds {} again",
                     file.filename().string()),
         "Put $(DESTDIR) in front of each path in that rule, or install into a prefix that holds nothing else.");
  }
}

}  // namespace

void install_with_make(Command command, const StagingArea& area, Runner& runner) {
  command.argv.push_back("DESTDIR=" + area.top.string());
  // Make would take a prefix of that name for the finished work.
  if (is_folder(command.cwd / "install")) command.argv.emplace_back("--eval=.PHONY: install");
  const ToolRun run = runner.run("install", command);
  const Strings refused = refused_writes_in(run.log);
  const Strings missed =
      run.exit.ok() ? Strings{} : log_lines_with(run.log, {"No such file or directory", "not a directory"});
  // As from "cp app $(PREFIX)/bin".
  const auto is_a_file = [&](const char* name) { return is_file(area.root() / name); };
  const bool lacks_directories = !missed.empty() || std::ranges::any_of(usual_directories, is_a_file);
  if (refused.empty() && !lacks_directories) {
    require_success(run);
    return;
  }

  fresh_directory(area.top);
  fs::create_directories(area.root());
  const Strings supplied = lacks_directories ? Strings(usual_directories.begin(), usual_directories.end()) : Strings{};
  for (const auto& name : supplied) fs::create_directories(area.root() / name);
  // A rule that ignores DESTDIR somewhere can still run in part, and it may well honour PREFIX.
  if (!refused.empty()) command.argv.emplace_back("--ignore-errors");
  const auto ignores_destdir = [&](const std::string& line) { return is_about_the_real_prefix(line, area); };
  const bool moves_prefix =
      !area.stands_for_the_prefix && std::ranges::any_of(concatenated({refused, missed}), ignores_destdir);
  if (moves_prefix) {
    command.env["DESTDIR"] = std::nullopt;
    append(command.argv, {"DESTDIR=", "PREFIX=" + area.root().string(), "prefix=" + area.root().string()});
  }
  runner.require("install", command);
  if (moves_prefix) refuse_programs_that_name(area);
  for (const auto& name : supplied) rmdir((area.root() / name).c_str());
}

}  // namespace pgo
