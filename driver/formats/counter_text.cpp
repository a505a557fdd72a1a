#include "driver/formats/counter_text.hpp"

#include <numeric>

#include "driver/findings/finding.hpp"
#include "driver/util/hash.hpp"

namespace pgo {

// A record is a name, a hash, the number of counters, the counters, and then value data up to an empty line.
CounterProfile read_counter_text(const fs::path& file) {
  constexpr uint64_t context_sensitive_bit = uint64_t{1} << 60U;
  CounterProfile profile;
  bool has_second_set = false;
  size_t line_number = 0;
  std::string name;
  std::vector<uint64_t> numbers;
  const auto damaged = [&](std::string_view problem) {
    fail(codes::corrupt_profile, fmt::format("{}:{}: {}", file.string(), line_number, problem),
         "Drop this file, and train again.");
  };
  const auto has_all_counters = [&] { return numbers.size() >= 2 && numbers.size() - 2 == numbers[1]; };
  const auto end_record = [&] {
    if (name.empty()) return;
    if (!has_all_counters()) damaged("a function's record is cut short");
    const uint64_t hash = numbers[0];
    const uint64_t count = std::accumulate(numbers.begin() + 2, numbers.end(), uint64_t{0}, saturating_sum);
    const bool second = has_second_set && (hash & context_sensitive_bit) != 0;
    (second ? profile.context_sensitive : profile.functions).push_back({std::exchange(name, {}), hash, count});
    numbers.clear();
  };
  for_each_line(file, [&](std::string_view line) {
    ++line_number;
    if (line.starts_with('#')) return;
    if (line.empty()) {
      end_record();
    } else if (name.empty() && line.starts_with(':')) {
      has_second_set = has_second_set || line == ":csir";
    } else if (name.empty()) {
      name = line;
    } else if (!has_all_counters()) {
      const auto number = parse_integer<uint64_t>(line);
      if (!number) damaged("a number was expected");
      numbers.push_back(*number);
    }
  });
  end_record();
  return profile;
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
