#include "driver/tools/git.hpp"

namespace pgo::git {
namespace {

Command command_in(const fs::path& directory, const Strings& arguments) {
  // --no-optional-locks keeps `git status` from writing to the user's repository. The GIT_ variables are unset because
  // a git hook that calls the driver would pass on its own.
  return {concatenated({{"git", "--no-optional-locks", "-C", directory}, arguments}),
          {{"GIT_TERMINAL_PROMPT", "0"},
           {"GIT_DIR", std::nullopt},
           {"GIT_WORK_TREE", std::nullopt},
           {"GIT_INDEX_FILE", std::nullopt}}};
}

std::string head_of(const fs::path& directory) {
  return std::string(trim(ask(directory, {"rev-parse", "HEAD"}).value_or("")));
}

Strings list_files(const fs::path& directory, const Strings& options) {
  const std::string answer = ask(directory, concatenated({{"ls-files", "-z"}, options})).value_or("");
  const auto names = split(answer, '\0');
  Strings files(names.begin(), names.end());
  std::erase(files, "");
  return files;
}

}  // namespace

Strings tracked_files(const fs::path& directory) { return list_files(directory, {"--recurse-submodules"}); }

Strings ignored_files(const fs::path& directory) {
  return list_files(directory, {"--others", "--ignored", "--exclude-standard"});
}

std::optional<std::string> ask(const fs::path& directory, const Strings& arguments) {
  const TemporaryDirectory scratch;
  Command command = command_in(directory, arguments);
  command.output = scratch.path() / "answer";
  if (!Runner(scratch.path()).inspect("git", command).exit.ok()) return std::nullopt;
  return read_file(command.output);
}

Json Revision::to_json() const {
  if (commit.empty()) return Json::object({{"directory", directory}, {"revision", {}}, {"modified", {}}});
  return Json::object({{"directory", directory}, {"revision", commit}, {"modified", modified}});
}

Revision Revision::from_json(const Json& json) {
  return {json["directory"].text(), json["revision"].text(), json["modified"].boolean()};
}

Revision describe(const fs::path& directory, const std::set<fs::path>& used) {
  if (!ask(directory, {"ls-files", "--error-unmatch", "."})) return {directory};
  Revision revision{directory, head_of(directory), ask(directory, {"status", "--porcelain", "-uno"}) != ""};
  if (revision.modified || used.empty()) return revision;
  const std::string untracked = ask(directory, {"ls-files", "-z", "--others", "--exclude-standard", ":/"}).value_or("");
  for (const auto name : split(untracked, '\0')) revision.modified |= used.contains(resolve(directory, name));
  return revision;
}

std::string state_of(const fs::path& directory) {
  // `describe --dirty` would write to the user's index.
  return ask(directory, {"log", "-1", "--format=%H %D %(describe:tags)"}).value_or("") +
         (ask(directory, {"status", "--porcelain", "-uno"}).value_or("").empty() ? "" : "modified");
}

void check_out(Runner& runner, const Checkout& checkout, const fs::path& directory) {
  if (!find_program("git"))
    fail(codes::missing_tool, "git is not on PATH", "Install it (Debian, Ubuntu: apt install git).");
  const fs::path stamp = directory / ".git/pgo-driver-revision";
  if (checkout.revision.size() >= 40 && read_tail(stamp, 100) == checkout.revision) return;
  const auto git = [&](const Strings& arguments) { return runner.inspect("git", command_in(directory, arguments)); };
  const auto require = [&](const ToolRun& run) {
    run.require(codes::missing_input, fmt::format("cannot get the revision {} of {}", checkout.revision, checkout.url),
                "Check the address and the revision, and that git can reach them without asking for a password.");
  };
  runner.progress().activity("fetching " + checkout.url);
  fs::create_directories(directory);
  fs::remove(stamp);
  require(git({"init", "-q"}));
  require(git({"config", "remote.origin.url", checkout.url}));
  std::string revision = "FETCH_HEAD";
  // Servers give single commits only by their full name, and not all of them do.
  if (!git({"fetch", "-q", "--depth=1", "origin", checkout.revision}).exit.ok()) {
    require(git({"fetch", "-q", "--depth=2147483647", "--tags", "origin", "+refs/heads/*:refs/remotes/origin/*"}));
    revision = checkout.revision;
  }
  require(git({"checkout", "-q", "--force", "--detach", revision + "^{commit}"}));
  if (is_file(directory / ".gitmodules")) require(git({"submodule", "update", "-q", "--init", "--recursive"}));
  if (!checkout.patch.empty()) require(git({"apply", checkout.patch}));
  write_file(stamp, head_of(directory));
}

}  // namespace pgo::git
