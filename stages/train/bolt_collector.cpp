// Collects BOLT's counters from an instrumented mirror of the build. Each process writes a whole profile, which for a
// large program is tens of megabytes, so files are added up and deleted as soon as their writers have gone.
#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "driver/build_system/mirror.hpp"
#include "driver/formats/fdata.hpp"
#include "driver/tools/bolt.hpp"
#include "driver/util/clock.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/overwrite_watch.hpp"
#include "driver/util/shell.hpp"
#include "driver/workload/census.hpp"
#include "stages/train/collector.hpp"

namespace pgo {
namespace {

constexpr const char* file_stem = "counts";

// The number in the file's name may mean nothing here: the writer can be another user's, or in another namespace of
// process ids. So the kernel is also asked for a lease, which it refuses while the file is open for writing.
bool is_complete(const fs::path& file, pid_t writer) {
  if (kill(writer, 0) == 0 || errno != ESRCH) return false;
  const Descriptor descriptor(file, O_RDONLY);
  // Whoever opens a leased file has the kernel signal the holder, and the default signal would end the driver.
  fcntl(descriptor.get(), F_SETSIG, SIGURG);
  return fcntl(descriptor.get(), F_SETLEASE, F_RDLCK) == 0 || (errno != EAGAIN && errno != EACCES);
}

// From "counts.123.fdata".
std::optional<pid_t> writer_of(const fs::path& file) {
  return parse_integer<pid_t>(replace_all(file.stem().extension().string(), ".", ""));
}

class BoltCollector : public Collector {
 public:
  BoltCollector(const TrainingRequest& training, const Workspace& workspace)
      : Collector(training, workspace),
        inbox_(collecting_directory(workspace) / "fdata"),
        mirror_(make_mirror(training.tree, collecting_directory(workspace) / "tree", workspace.runner)) {
    std::vector<bolt::Rewrite> files;
    for (const auto& original : training.tree.optimized()) {
      workspace.runner.journal(shell_join({"mkdir", "-p", inbox_ / original.target}));
      // The program exits with 1 if the directory is missing.
      Strings all =
          bolt::instrumentation_flags(fresh_directory(inbox_ / original.target) / file_stem, training.continuous);
      append(all, bolt::runtime_flags(*workspace_.toolchain, training.bolt_runtime, original.file));
      append(all, training.bolt_flags);
      sums_[original.target];
      open_to_all(inbox_ / original.target);
      if (!training.continuous) overwrites_.watch(inbox_ / original.target);
      census_.watch(mirror_.select(original.target).file);
      files.push_back({original.file, mirror_.select(original.target).file, all, {}, training.bolt_exclusions});
    }
    for (const auto& outcome : bolt::rewrite(*workspace_.toolchain, workspace_.runner, bolt::Task::instrument, files))
      append(findings_, outcome.findings);
  }

  const Tree& subject() const override { return mirror_; }

  // In continuous mode every process opens the same name, so each file is moved aside before the next one starts.
  bool allows_parallel() const override { return !training_.continuous; }
  double tick_seconds() const override { return training_.continuous ? 0.002 : 0.05; }

  bool is_helper(pid_t pid) const override {
    return std::ranges::any_of(list_directory(fmt::format("/proc/{}/fd", pid)), [&](const fs::path& descriptor) {
      std::error_code closed;
      return is_within(fs::read_symlink(descriptor, closed), inbox_);
    });
  }

  void prepare(Command& /*command*/, size_t /*case_index*/) override { ++commands_; }

  void job_running(const Job& /*job*/, const std::vector<Process*>& processes) override {
    census_.look(processes);
    if (training_.continuous && since_deadlock_check_.seconds() > 1) check_for_deadlock(processes);
  }

  std::optional<Trouble> trouble(bool failed) const override {
    Trouble trouble{};
    // The census may miss short processes. How much such a file held is not known.
    bool shares_pids = overwrites_.saw_one();
    if (shares_pids) trouble = {.what = "", .continuous_may_help = false, .lost_seconds = HUGE_VAL};
    for (const auto& [pid, entry] : census_.entries()) {
      shares_pids = shares_pids || entry.in_own_namespace;
      // The helper ends with its namespace, and does not wait for a daemon.
      if (entry.in_own_namespace || entry.left_its_session) trouble.continuous_may_help = false;
      if (training_.continuous ? entry.in_own_namespace || entry.left_its_session : !writers_.contains(pid))
        trouble.lost_seconds += entry.seconds;
    }
    const bool forks = std::ranges::any_of(sums_, [](const auto& entry) { return entry.second.mentions("fork@PLT"); });
    // In continuous mode, copies that start at the same moment can get the same file.
    if (training_.may_sample && !forks && writers_.size() > commands_ * sums_.size())
      trouble.continuous_may_help = false;

    if (failed)
      trouble.what = "the workload failed or left no counts under BOLT's instrumentation";
    else if (shares_pids)
      trouble.what = "processes in a namespace of their own overwrite each other's counts";
    else if (trouble.lost_seconds > 0)
      trouble.what = "some processes ended without writing their counts";
    else if (forks && !training_.continuous)
      trouble.what = forks_need_continuous_mode;
    return trouble.what.empty() ? std::nullopt : std::optional(trouble);
  }

  void batch_started(const std::vector<size_t>& cases) override {
    batch_ = cases;
    contribute(batch_, 0);
  }

  void tick() override {
    overwrites_.look();
    for (auto& [target, sum] : sums_) {
      for (const auto& file : list_directory(inbox_ / target)) {
        const auto writer = writer_of(file);
        if (file.filename() == file_stem)
          fs::rename(file, fmt::format("{}-{}", file.string(), ++moved_aside_));
        else if (writer && is_complete(file, *writer))
          absorb(sum, file);
      }
    }
  }

  // Waits until the server's helper has opened its file and that is moved aside, or the client's would share it.
  void server_ready() override {
    const auto has_file = [&](const auto& entry) { return !list_directory(inbox_ / entry.first).empty(); };
    for (const Stopwatch clock; std::ranges::count_if(sums_, has_file) < std::ssize(sums_) && clock.seconds() < 1;)
      Process::wait({}, tick_seconds());
    tick();
  }

  void job_ended(const Job& /*job*/, const fs::path& /*log*/) override {
    if (training_.continuous) absorb_all();
  }
  void batch_ended(const std::vector<size_t>& /*cases*/) override { absorb_all(); }

  ProfileData finish() override {
    workspace_.runner.journal(fmt::format("# merge the files under {}, as merge-fdata does", inbox_.string()));
    return profile_of_sums(sums_, workspace_.directory);
  }

  bool has_counts_of(const Binary& binary) const override { return !sums_.at(binary.target).empty(); }

 private:
  // The helper waits until the program has been reaped, and a shell reaps it only once the helper has closed its
  // output.
  void check_for_deadlock(const std::vector<Process*>& commands) {
    since_deadlock_check_ = {};
    std::set<pid_t> zombies;
    bool helper_holds_pipe = false;
    for (const Process* command : commands) {
      for (const pid_t pid : command->remaining_ids()) {
        if (contains(read_proc_file(fmt::format("/proc/{}/stat", pid)), ") Z ")) zombies.insert(pid);
        for (const int output : {1, 2}) {
          std::error_code closed;
          const bool is_pipe =
              fs::read_symlink(fmt::format("/proc/{}/fd/{}", pid, output), closed).string().starts_with("pipe:");
          helper_holds_pipe = helper_holds_pipe || (is_pipe && is_helper(pid));
        }
      }
    }
    const std::set<pid_t> earlier = std::exchange(zombies_, zombies);
    if (!helper_holds_pipe || std::ranges::none_of(zombies, [&](pid_t pid) { return earlier.contains(pid); })) return;
    fail(codes::workload_failed,
         "BOLT's helper process holds the program's stdout open, so the workload waits on that pipe for ever",
         R"(Send the program's output to a file, or set "method": "steps" on this stage.)");
  }

  void absorb(FdataSum& sum, const fs::path& file) {
    if (const auto writer = writer_of(file)) writers_.insert(*writer);
    contribute(batch_, sum.add(file, training_.cases()[batch_.at(0)].weight));
    fs::remove(file);
  }

  void absorb_all() {
    overwrites_.look();
    for (auto& [target, sum] : sums_) {
      for (const auto& file : list_directory(inbox_ / target)) absorb(sum, file);
    }
  }

  fs::path inbox_;
  Tree mirror_;
  std::map<std::string, FdataSum> sums_;
  std::vector<size_t> batch_;
  size_t moved_aside_ = 0;
  size_t commands_ = 0;
  Census census_;
  OverwriteWatch overwrites_;
  std::set<pid_t> writers_;
  Stopwatch since_deadlock_check_;
  std::set<pid_t> zombies_;
};

}  // namespace

std::unique_ptr<Collector> collect_bolt_counters(const TrainingRequest& training, const Workspace& workspace) {
  return std::make_unique<BoltCollector>(training, workspace);
}

}  // namespace pgo
