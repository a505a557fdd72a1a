// Collects GCC's counters. Each case has a directory of its own, under which GCC's runtime repeats each object's path.
#include "driver/formats/gcov.hpp"
#include "stages/train/collector.hpp"

namespace pgo {
namespace {

class GcovCollector : public Collector {
 public:
  GcovCollector(const TrainingRequest& training, const Workspace& workspace)
      : Collector(training, workspace),
        build_(training.tree.origin.build_directory),
        stray_lock_(wait_for_the_build()) {
    // A process that has lost its environment writes beside the objects.
    for (const auto& file : files_in(build_)) fs::remove(file);
  }

  void prepare(Command& command, size_t case_index) override {
    open_to_all(directory_of(case_index));
    command.env["GCOV_PREFIX"] = directory_of(case_index);
    command.env["GCOV_PREFIX_STRIP"] = std::nullopt;
    command.env["PGO_DRIVER_SPOOL"] = spool_of(case_index);
    append_file(spool_of(case_index), "");
  }

  void case_ended(size_t case_index) override {
    contribute({case_index}, take(directory_of(case_index) / build_.relative_path(), case_index));
    take_spool(case_index);
    remove_tree(directory_of(case_index));
  }

  void batch_ended(const std::vector<size_t>& cases) override {
    if (const uint64_t count = take(build_, cases[0]); count > 0) contribute(cases, count);
  }

  ProfileData finish() override {
    if (profile_.objects.empty()) return {ProfileKind::gcc};
    const fs::path merged = workspace_.directory / fmt::format("merged{}", gcov_text_ending);
    write_file(merged, profile_.to_text());
    return {ProfileKind::gcc, {{"", merged}}, profile_.counts()};
  }

  // A binary holds the path of each .gcda file that it writes.
  bool has_counts_of(const Binary& binary) const override {
    const std::string bytes = read_file(binary.file);
    return std::ranges::any_of(counted_, [&](const fs::path& name) { return contains(bytes, name.string()); });
  }

  std::string advice_on_lost_counts() const override {
    return "GCC writes its counts as a process ends. That must not be by SIGKILL or a crash, nor under a seccomp "
           "filter that forbids opening files. With clang, counts survive all of these.";
  }

 private:
  fs::path spool_of(size_t case_index) const { return directory_of(case_index) / "spool"; }

  // What caches/gcov-rescue.c wrote for processes that could not open their files.
  void take_spool(size_t case_index) {
    const std::string spool = read_if_exists(spool_of(case_index));
    const fs::path directory = directory_of(case_index) / build_.relative_path();
    for (std::string_view rest = spool; contains(rest, "\n");) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      const size_t size = parse_integer<size_t>(line.substr(0, line.find(' '))).value_or(0);
      const fs::path file = fs::path(between(line, " ", "\n")).lexically_normal();
      rest.remove_prefix(line.size() + 1);
      if (size == 0 || size > rest.size()) return;
      if (is_within(file, directory)) {
        fs::create_directories(file.parent_path());
        append_file(file, rest.substr(0, size));
        contribute({case_index}, take(directory, case_index));
      }
      rest.remove_prefix(size);
    }
  }

  static Paths files_in(const fs::path& directory) {
    Paths files = files_below(directory);
    std::erase_if(files, [](const fs::path& file) { return file.extension() != ".gcda"; });
    return files;
  }

  // `directory` is laid out like the build. Returns the sum of its counts.
  uint64_t take(const fs::path& directory, size_t case_index) {
    uint64_t sum = 0;
    GcovProfile taken{profile_.version};
    for (const auto& file : files_in(directory)) {
      const fs::path name = file.lexically_relative(directory);
      Findings damage = findings_of([&] {
        sum = saturating_sum(
            sum, taken.add_gcda(file, (build_ / name).replace_extension(".gcno"), fs::path(name).replace_extension()));
        counted_.insert(name.filename());
      });
      for (auto& finding : damage) finding.severity = Severity::warning;
      append(findings_, damage);
      fs::remove(file);
    }
    taken.for_each_reached([&](uint64_t counter) { reach(case_index, counter); });
    if (!taken.objects.empty()) profile_.add(taken, weigh(case_index, sum));
    return sum;
  }

  fs::path build_;
  Descriptor stray_lock_;
  GcovProfile profile_;
  std::set<fs::path> counted_;
};

}  // namespace

std::unique_ptr<Collector> collect_gcc_counters(const TrainingRequest& training, const Workspace& workspace) {
  return std::make_unique<GcovCollector>(training, workspace);
}

}  // namespace pgo
