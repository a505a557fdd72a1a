#include "driver/engine/stage_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "driver/workload/notes.hpp"

namespace pgo {
namespace {

// Sends each report as a line of JSON.
class Reporter : public Progress {
 public:
  explicit Reporter(int pipe) : pipe_(pipe) {}

  void activity(std::string_view what) override { send(Json::object({{"activity", printable(what)}})); }
  void advance(size_t done, size_t total) override { send(Json::object({{"done", done}, {"total", total}})); }
  void detail(std::string_view text) override { send(Json::object({{"detail", text}})); }
  void note(std::string_view text) override { send(Json::object({{"note", printable(text)}})); }
  void allow_others(bool allowed) override { send(Json::object({{"allows_others", allowed}})); }
  void allow_stopping(bool allowed) override { send(Json::object({{"allows_stopping", allowed}})); }

  void send(const Json& report) const { write_all(pipe_, report.dump() + "\n", "a pipe"); }

 private:
  int pipe_;
};

void work(Session& session, const Stage& stage, const Freshness& freshness, Reporter reporter) {
  session.expect_other_stages();
  const bool runs_workload = stage.traits().load == Traits::Load::one_core;
  const Descriptor turn = runs_workload ? wait_to_run_workloads(session.work().shared()) : Descriptor();
  // It takes no memory, or a link that needs all of it would hold up every job until the workload has ended.
  const JobSlot slot(runs_workload ? std::optional(session.job_slots(stage)) : std::nullopt, 0);
  if (runs_workload) reporter.allow_others(true);
  const TaskResult result = execute_stage(session, stage, freshness, reporter);
  reporter.send(Json::object({{"result", result.to_json()}, {"hashes", session.hashes().to_save()}}));
}

}  // namespace

StageProcess::StageProcess(Session& session, Task task, const Freshness& freshness)
    : session_(session), task_(std::move(task)) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot start", stage().name());
  reports_ = Descriptor(ends[0]);
  const Descriptor writing_end(ends[1]);
  fcntl(reports_.get(), F_SETFL, O_NONBLOCK);
  fs::create_directories(session.work().shared());
  session.job_slots(stage()).publish();

  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw_errno("cannot start", stage().name());
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  reports_ = Descriptor();
  // Nothing may unwind into the parent's frames.
  try {
    if (getppid() == parent) work(session, stage(), freshness, Reporter(writing_end.get()));
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

StageProcess::~StageProcess() {
  kill(pid_, SIGTERM);
  // Drain the pipe, since the child may be blocked writing to it.
  fcntl(reports_.get(), F_SETFL, 0);
  std::array<char, 4096> ignored{};
  while (!result_ && read(reports_.get(), ignored.data(), ignored.size()) > 0) {
  }
  waitpid(pid_, nullptr, 0);
}

void StageProcess::read_reports(RunObserver& observer) {
  std::array<char, 65536> block{};
  ssize_t size = 0;
  while ((size = read(reports_.get(), block.data(), block.size())) > 0)
    unread_.append(block.data(), static_cast<size_t>(size));
  for (size_t end = 0; (end = unread_.find('\n')) != std::string::npos; unread_.erase(0, end + 1))
    handle(parse_json(unread_.substr(0, end)).value, observer);
  if (size != 0 || result_) return;
  result_ = {&stage(),
             {error(codes::system_error, "the process that ran the stage was killed",
                    "If memory ran out, give --memory a lower limit. The stage goes on where it stopped.")}};
}

void StageProcess::handle(const Json& report, RunObserver& observer) {
  if (report.has_key("activity")) activity_ = report["activity"].text();
  if (report.has_key("activity") && is_shown_) observer.activity(activity_);
  if (report.has_key("done") && is_shown_) observer.advance(report["done"].count(), report["total"].count());
  if (report.has_key("detail") && is_shown_) observer.detail(report["detail"].text());
  if (report.has_key("note")) observer.note(report["note"].text());
  if (report.has_key("allows_others")) allows_others_ = report["allows_others"].boolean();
  if (report.has_key("allows_stopping")) allows_stopping_ = report["allows_stopping"].boolean();
  if (!report.has_key("result")) return;
  session_.hashes().add(report["hashes"]);
  result_ = TaskResult::from_json(stage(), report["result"]);
}

void StageProcess::show(RunObserver& observer) {
  if (std::exchange(is_shown_, true)) return;
  observer.stage_started(stage().name(), task_.number, task_.total, std::exchange(task_.reason, ""));
  observer.stage_runs_since(start_);
  if (!activity_.empty()) observer.activity(activity_);
}

}  // namespace pgo
