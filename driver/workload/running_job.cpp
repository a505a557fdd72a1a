#include "driver/workload/running_job.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <algorithm>

#include "driver/util/pattern.hpp"

namespace pgo {
namespace {

constexpr double seconds_between_term_and_kill = 2;
constexpr double seconds_between_stop_and_knock = 0.015;
// Writing the profile of a very large program can take this long.
constexpr double longest_wait_for_helpers = 120;

template <typename Address>
bool connects(int family, const Address& address) {
  const Descriptor client(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{1, 0};
  setsockopt(client.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  return connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool loopback_port_is_open(int port) {
  const uint16_t number = htons(static_cast<uint16_t>(port));
  return connects(AF_INET, sockaddr_in{AF_INET, number, {htonl(INADDR_LOOPBACK)}, {}}) ||
         connects(AF_INET6, sockaddr_in6{AF_INET6, number, 0, in6addr_loopback, 0});
}

bool log_matches(const fs::path& log, const std::string& pattern) {
  if (!is_file(log)) return false;
  const Pattern expression(pattern);
  bool found = false;
  for_each_line(log, [&](std::string_view line) { found = found || expression.is_in(line); });
  return found;
}

bool is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
         signal == SIGTRAP;
}

std::string advice_on(const Exit& exit) {
  if (exit.start_error != 0) return "Check the program's path, its permissions and its #! line.";
  // A shell passes on its child's signal as 128 plus the number.
  if (is_crash(exit.status() - 128)) return "The program crashed: try the command under a debugger.";
  if (exit.status() == 126 || exit.status() == 127) return "A program or a library was not found, or could not be run.";
  return fmt::format("Try the command by hand. If this is expected, add {} to the case's \"exit_codes\".",
                     exit.status());
}

}  // namespace

RunningJob::RunningJob(Job job, const Case& definition, WorkloadHooks& hooks, fs::path log)
    : job_(std::move(job)), case_(definition), hooks_(hooks), log_(std::move(log)) {
  fresh_directory(job_.scratch);
  hooks_.prepare(job_.command, job_.case_index);
  if (job_.client) hooks_.prepare(*job_.client, job_.case_index);
  for (const fs::path& needed : {work().cwd, work().input}) {
    if (needed.empty() || fs::exists(needed)) continue;
    throw Failure(case_.where.complaint(needed.string() + " does not exist", "Correct the case's cwd or stdin.",
                                        codes::missing_input));
  }
  if (!case_.server) {
    worker_ = std::make_unique<Process>(job_.command, log_);
    return;
  }
  if (const auto port = case_.server->ready_port; port && loopback_port_is_open(*port)) {
    fail(codes::workload_failed, fmt::format("{}: something else already listens on port {}", case_.name, *port),
         "Stop it, or use another port. The client would have talked to it, and not to the server under test.");
  }
  fs::remove(server_log());
  server_ = std::make_unique<Process>(job_.command, server_log());
  if (job_.command.core) pace_.emplace(*job_.command.core);
  enter(Phase::starting_server);
}

std::vector<Process*> RunningJob::processes() {
  std::vector<Process*> all;
  if (server_) all.push_back(server_.get());
  if (worker_) all.push_back(worker_.get());
  return all;
}

Paths RunningJob::logs() const { return server_ ? Paths{server_log(), log_} : Paths{log_}; }

void RunningJob::enter(Phase phase) {
  phase_ = phase;
  in_phase_ = {};
}

bool RunningJob::step() {
  if (phase_ == Phase::starting_server) await_server(*case_.server);
  if (phase_ == Phase::working) await_work();
  return phase_ == Phase::ending && await_end();
}

void RunningJob::fail_work(std::string_view problem, std::string fix) const {
  const ToolRun run{work(), log_, worker_->exit()};
  const std::string message = fmt::format("{}: the {} {}", case_.name, server_ ? "client" : "command", problem);
  Finding finding = run.blame(full_disk(log_).value_or(error(codes::workload_failed, message, std::move(fix))));
  if (!worker_->exited()) finding.limit_reached = Finding::Limit::time;
  finding.has_crashed = !server_ && is_crash(worker_->exit().status() - 128);
  if (server_) finding.fix += fmt::format(" The server's log is {}.", server_log().string());
  throw Failure(finding);
}

void RunningJob::fail_server(std::string_view problem, std::string fix) const {
  const ToolRun run{job_.command, server_log(), server_->exit()};
  Finding finding =
      run.blame(error(codes::workload_failed, fmt::format("{}: the server {}", case_.name, problem), std::move(fix)));
  // Later, it would take the client to make it crash again.
  finding.has_crashed = phase_ == Phase::starting_server && is_crash(server_->exit().status() - 128);
  throw Failure(finding);
}

// A server may exit with 0 and leave a daemon to do the work, or because its client told it to.
void RunningJob::check_server_alive(std::string_view when) {
  const bool gone_too_soon = phase_ == Phase::starting_server && server_->all_ended();
  if (!server_->exited() || (server_->exit().ok() && !gone_too_soon)) return;
  fail_server(fmt::format("{} {}", server_->exit().describe(), when), "See its log, and try the command by hand.");
}

void RunningJob::await_server(const Server& server) {
  check_server_alive("before it was ready");
  if ((!server.ready_log || log_matches(server_log(), *server.ready_log)) &&
      (!server.ready_port || loopback_port_is_open(*server.ready_port))) {
    hooks_.server_ready();
    worker_ = std::make_unique<Process>(work(), log_);
    enter(Phase::working);
  } else if (in_phase_.seconds() > server.ready_timeout) {
    fail_server(fmt::format("was not ready after {}", format_seconds(server.ready_timeout)),
                "Check \"ready\", or raise its \"timeout\". A server that prints to a file must flush the line.");
  }
}

void RunningJob::await_work() {
  // The client notices a dying server before the driver does, and the server is the one to blame.
  if (server_ && worker_->exited() && !worker_->exit().ok()) Process::wait({server_.get()}, 0.3);
  if (server_) check_server_alive("while the client ran");
  if (!worker_->exited()) {
    if (!case_.timeout || in_phase_.seconds() <= *case_.timeout) return;
    fail_work(fmt::format("was still running after {}", format_seconds(*case_.timeout)),
              "If it was only slow, raise the case's \"timeout\".");
  }
  if (pace_) slowness_ = pace_->finish();
  if (exit().start_error != 0 || std::ranges::find(case_.exit_codes, exit().status()) == case_.exit_codes.end()) {
    fail_work(exit().describe(), advice_on(exit()));
  }
  if (case_.server && !server_->exited()) {
    // A sampler in front of the server must live to write its file.
    if (hooks_.is_helper(server_->pid()))
      signal_all(case_.server->stop_signal);
    else
      kill(server_->pid(), case_.server->stop_signal);
    port_to_knock_on_ = case_.server->ready_port;
  }
  enter(Phase::ending);
}

size_t RunningJob::signal_all(int signal) {
  size_t count = 0;
  for (const Process* process : processes()) {
    for (const auto& each : process->remaining()) {
      if (!hooks_.is_helper(each.pid) && kill(each.pid, signal) == 0) ++count;
    }
  }
  return count;
}

bool RunningJob::await_end() {
  if (case_.server && server_->exited() && !std::exchange(stop_passed_on_, true)) {
    if (is_crash(server_->exit().signal)) fail_server(server_->exit().describe() + " as it stopped", "See its log.");
    // The real server may be the child of a wrapper script, or a daemon.
    if (!server_->all_ended()) signal_all(case_.server->stop_signal);
  }
  if (std::ranges::all_of(processes(), &Process::all_ended)) return true;
  // Many a server only notes its signal, and acts on it when a connection or a timer next wakes it.
  if (port_to_knock_on_ && in_phase_.seconds() >= seconds_between_stop_and_knock) {
    loopback_port_is_open(*port_to_knock_on_);
    port_to_knock_on_.reset();
  }

  const double overdue = in_phase_.seconds() - case_.grace;
  if (overdue > 0 && !std::exchange(terminated_, true) && signal_all(SIGTERM) > 0) {
    findings_.push_back(
        warning(codes::left_running,
                fmt::format("{}: processes still ran {} after {}, and were ended by force", case_.name,
                            format_seconds(case_.grace), server_ ? "the server was told to stop" : "the command ended"),
                "Let them end by themselves, or raise the case's \"grace\"."));
  }
  if (overdue > seconds_between_term_and_kill) signal_all(SIGKILL);
  return overdue > longest_wait_for_helpers;
}

}  // namespace pgo
