#include "driver/formats/counter_text.hpp"

#include "driver/findings/finding.hpp"

namespace pgo {
namespace {

constexpr uint64_t context_sensitive_bit = uint64_t{1} << 60U;

std::string_view without_directory(std::string_view line) {
  const size_t separator = line.find(';');
  return separator == std::string_view::npos ? line : line.substr(line.rfind('/', separator) + 1);
}

// A record is a name, a hash, the number of counters, the counters, and then value data up to an empty line.
class RecordReader {
 public:
  explicit RecordReader(const fs::path& file) : file_(file) {}

  void read(std::string_view line) {
    ++line_number_;
    if (line.starts_with('#')) return;
    if (line.empty()) {
      end_record();
    } else if (expected_ == Part::name && line.starts_with(':')) {
      has_second_set_ = has_second_set_ || line == ":csir";
    } else if (expected_ == Part::name) {
      function_ = {std::string(line)};
      profile_.names_hold_paths = profile_.names_hold_paths || without_directory(line) != line;
      expected_ = Part::hash;
    } else if (expected_ == Part::hash) {
      function_.hash = number(line);
      expected_ = Part::size;
    } else if (expected_ == Part::size) {
      counters_left_ = number(line);
      expected_ = Part::counters;
    } else if (counters_left_ > 0) {
      function_.count = saturating_sum(function_.count, number(line));
      --counters_left_;
    }
  }

  CounterProfile finish() {
    end_record();
    return std::move(profile_);
  }

 private:
  enum class Part : uint8_t { name, hash, size, counters };

  [[noreturn]] void damaged(std::string_view problem) const {
    fail(codes::corrupt_profile, fmt::format("{}:{}: {}", file_.string(), line_number_, problem),
         "Drop this file, and train again.");
  }

  uint64_t number(std::string_view line) const {
    const auto value = parse_integer<uint64_t>(line);
    if (!value) damaged("a number was expected");
    return *value;
  }

  void end_record() {
    if (expected_ == Part::name) return;
    if (expected_ != Part::counters || counters_left_ > 0) damaged("a function's record is cut short");
    const bool second = has_second_set_ && (function_.hash & context_sensitive_bit) != 0;
    (second ? profile_.context_sensitive : profile_.functions).push_back(std::move(function_));
    expected_ = Part::name;
  }

  const fs::path& file_;
  CounterProfile profile_;
  FunctionCount function_;
  Part expected_ = Part::name;
  uint64_t counters_left_ = 0;
  size_t line_number_ = 0;
  bool has_second_set_ = false;
};

}  // namespace

CounterProfile read_counter_text(const fs::path& file) {
  RecordReader reader(file);
  for_each_line(file, [&](std::string_view line) { reader.read(line); });
  return reader.finish();
}

void strip_directories_from_names(const fs::path& from, const fs::path& to) {
  AtomicFile out(to);
  for_each_line(from, [&](std::string_view line) {
    out.write(without_directory(line));
    out.write("\n");
  });
  out.commit();
}

}  // namespace pgo
