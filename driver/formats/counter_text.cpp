#include "driver/formats/counter_text.hpp"

#include "driver/findings/finding.hpp"
#include "driver/util/hash.hpp"

namespace pgo {
namespace {

constexpr uint64_t context_sensitive_bit = uint64_t{1} << 60U;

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

std::string_view file_of_function(std::string_view profile_name) {
  const size_t separator = profile_name.rfind(';');
  return separator == std::string_view::npos ? "" : profile_name.substr(0, separator);
}

std::set<std::string> files_in_counter_text(const fs::path& file) {
  std::set<std::string> files;
  for_each_line(file, [&](std::string_view line) {
    if (const std::string_view name = file_of_function(line); !name.empty()) files.emplace(name);
  });
  return files;
}

ProfileParts parts_of_counter_text(const fs::path& file) {
  ProfileParts parts;
  std::string name;
  std::string record;
  const auto end_record = [&] {
    if (!record.empty()) parts[name] = hash_text(parts[name] + record).substr(0, 16);
    name.clear();
    record.clear();
  };
  for_each_line(file, [&](std::string_view line) {
    if (line.empty()) return end_record();
    if (line.starts_with('#')) return;
    // The lines about the profile's kind have no name, and go into the first record.
    if (name.empty() && !line.starts_with(':')) name = bare_symbol(line);
    record.append(line).append("\n");
  });
  end_record();
  return parts;
}

Strings drop_from_counter_text(const fs::path& file, const FunctionNames& functions) {
  AtomicFile out(file);
  Strings dropped;
  bool in_record = false;
  bool is_dropped = false;
  for_each_line(file, [&](std::string_view line) {
    if (line.empty()) {
      in_record = is_dropped = false;
    } else if (!in_record && !line.starts_with(':') && !line.starts_with('#')) {
      in_record = true;
      is_dropped = functions.includes(line);
      if (is_dropped) dropped.emplace_back(line);
    }
    if (!is_dropped) out.write(fmt::format("{}\n", line));
  });
  out.commit();
  return dropped;
}

void rename_files_in_counter_text(const fs::path& file, const std::map<std::string, Strings, std::less<>>& names) {
  AtomicFile out(file);
  // The function whose record is being read, under each of its new names, and the rest of that record.
  Strings heads;
  std::string body;
  const auto end_record = [&] {
    for (const auto& head : std::exchange(heads, {})) out.write(fmt::format("{}\n{}\n", head, body));
    body.clear();
  };
  for_each_line(file, [&](std::string_view line) {
    Strings spellings{std::string(line)};
    if (const auto renamed = names.find(file_of_function(line)); renamed != names.end()) {
      spellings = renamed->second;
      for (auto& spelling : spellings) spelling += line.substr(renamed->first.size());
    }
    if (line.empty())
      end_record();
    else if (!heads.empty())
      body += spellings[0] + "\n";
    else if (line.starts_with(':') || line.starts_with('#'))
      out.write(spellings[0] + "\n");
    else
      heads = spellings;
  });
  end_record();
  out.commit();
}

}  // namespace pgo
