#include "driver/tools/compiler_cache.hpp"

namespace pgo {

Paths compiler_cache_directories(const Strings& launcher, const Environment& env) {
  const auto setting = [&](const std::string& name) {
    return env.contains(name) ? env.at(name) : environment_value(name);
  };
  const std::string home = setting("HOME").value_or("/nowhere");
  const std::string caches = setting("XDG_CACHE_HOME").value_or(home + "/.cache");
  const std::map<std::string, fs::path> by_program{
      {"ccache", setting("CCACHE_DIR").value_or(is_folder(home + "/.ccache") ? home + "/.ccache" : caches + "/ccache")},
      {"sccache", setting("SCCACHE_DIR").value_or(caches + "/sccache")},
      {"distcc", setting("DISTCC_DIR").value_or(home + "/.distcc")}};
  Paths directories{setting("XDG_RUNTIME_DIR").value_or("/nowhere") + "/ccache-tmp",
                    setting("CCACHE_TEMPDIR").value_or("")};
  for (const auto& [program, directory] : by_program) {
    std::error_code read_only;
    if (!launcher.empty() && fs::path(launcher[0]).filename() == program) fs::create_directories(directory, read_only);
    directories.push_back(directory);
  }
  return directories;
}

CompilerCacheWatch::CompilerCacheWatch(const Strings& launcher, Runner& runner, Environment& env)
    : program_(launcher.empty() ? "" : launcher[0]),
      name_(fs::path(program_).filename()),
      log_(runner.new_log("launcher")),
      env_(env) {
  if (name_ == "ccache") env["CCACHE_STATSLOG"] = log_;
  if (name_ == "distcc") overlay(env, {{"DISTCC_LOG", log_}, {"DISTCC_VERBOSE", "1"}});
  if (name_ != "sccache") return;
  // Start the server here: one that the build starts ends with the build, and its statistics are lost. If a server
  // already runs, this command fails harmlessly.
  server_ = std::make_unique<Process>(Command{{program_, "--start-server"}, env_}, log_);
  while (!server_->exited()) Process::wait({server_.get()}, 0.1);
  before_ = ask_sccache();
}

// "# file", and then a line for each counter that the compile raised.
CompilerCacheWatch::Tally CompilerCacheWatch::read_ccache_log() const {
  Tally tally;
  for_each_line(log_, [&](std::string_view line) {
    if (line == "cache_miss" || line.ends_with("_cache_hit"))
      ++tally.helped;
    else if (!line.starts_with('#') && !line.ends_with("_cache_miss") && !contains(line, "_storage_"))
      ++tally.fallbacks[replace_all(line, "_", " ")];
  });
  return tally;
}

CompilerCacheWatch::Tally CompilerCacheWatch::read_distcc_log() const {
  Tally tally;
  std::map<std::string, std::string> reasons;  // by process
  for_each_line(log_, [&](std::string_view line) {
    const std::string process(between(line, "[", "]"));
    if (contains(line, "must be local"))
      reasons[process] = contains(line, "profile") ? "it keeps profile flags local" : "it keeps one of the flags local";
    if (contains(line, "running locally instead") || contains(line, "retrying locally"))
      reasons[process] = "a remote compile failed, or no host answered";
    if (!contains(line, " completed ok") || !contains(line, "compile ")) return;
    if (!contains(line, " on localhost completed"))
      ++tally.helped;
    else if (const auto reason = reasons.extract(process))
      ++tally.fallbacks[reason.mapped()];
  });
  return tally;
}

CompilerCacheWatch::Tally CompilerCacheWatch::ask_sccache() const {
  const TemporaryDirectory scratch;
  const fs::path answer = scratch.path() / "answer";
  Runner(scratch.path())
      .inspect("statistics", {{program_, "--show-stats", "--stats-format=json"}, env_, {}, {}, answer});
  const Json statistics = load_json(answer)["stats"];
  Tally tally{statistics["requests_executed"].count(), {}};
  for (const auto& reason : statistics["not_cached"].keys())
    tally.fallbacks[reason] = statistics["not_cached"][reason].count();
  return tally;
}

Findings CompilerCacheWatch::finish(Json& metrics) {
  if (!is_file(log_)) return {};
  Tally tally = name_ == "ccache" ? read_ccache_log() : Tally{};
  if (name_ == "distcc") tally = read_distcc_log();
  if (name_ == "sccache") tally = ask_sccache();
  uint64_t local = 0;
  Strings reasons;
  for (const auto& [reason, count] : tally.fallbacks) {
    if (count <= before_.fallbacks[reason]) continue;
    local += count - before_.fallbacks[reason];
    reasons.push_back(reason);
  }
  metrics.set("launcher", Json::object({{"name", name_},
                                        {"handled", tally.helped - std::min(tally.helped, before_.helped)},
                                        {"local", local}}));
  if (local == 0) return {};
  return {note(codes::launcher_fallback,
               fmt::format("{} fell back to a plain local compile for {}: {}", name_, counted(local, "file"),
                           join(reasons, "; ")),
               "The objects are right, but come no faster. Keep -j within what this machine can take.")};
}

}  // namespace pgo
