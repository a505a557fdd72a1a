#include "driver/formats/gcov.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "driver/findings/finding.hpp"
#include "driver/formats/bytes.hpp"
#include "driver/formats/profile_summary.hpp"
#include "driver/util/json.hpp"

namespace pgo {
namespace {

using Counters = std::vector<uint64_t>;

constexpr uint32_t data_magic = 0x67636461;
constexpr uint32_t notes_magic = 0x67636e6f;
constexpr uint32_t summary_tag = 0xa1000000;
constexpr uint32_t function_tag = 0x01000000;
constexpr int oldest_gcc = 12;
constexpr size_t most_values_at_a_site = 32;
constexpr size_t most_counters_in_a_record = size_t{1} << 24U;

enum CounterTag : uint32_t {
  arcs = 0x01a10000,
  common_values = 0x01a70000,
  indirect_calls = 0x01a90000,
  bits_seen = 0x01ad0000,
  first_run = 0x01af0000,
  conditions = 0x01b10000,
};

// Other flags or an edit can add copies and indirect calls to a function, and leave its control flow as it was. GCC
// then reads past the end of their counters, and may crash. So it gets empty ones to spare.
std::map<uint32_t, Counters> with_spare_sites(std::map<uint32_t, Counters> counters) {
  constexpr size_t spare_counters = 128;
  for (const uint32_t tag : {common_values, indirect_calls})
    counters[tag].resize(counters[tag].size() + spare_counters);
  return counters;
}

// "B22*" is 12.2.
int major_of(uint32_t version) {
  return static_cast<int>((((version >> 24U) - 'A') * 10) + ((version >> 16U) & 0xFFU) - '0');
}

[[noreturn]] void damaged(const fs::path& file) {
  fail(codes::corrupt_profile, fmt::format("{} is damaged or cut short", file.string()),
       "Drop this file, and train again.");
}

class Reader {
 public:
  Reader(const fs::path& file, uint32_t magic) : file_(file), bytes_(read_file(file)) {
    if (word() != magic) damaged(file);
    version = word();
    if (major_of(version) < oldest_gcc) {
      fail(codes::profile_version_mismatch, fmt::format("{} comes from a GCC before {}", file.string(), oldest_gcc),
           "Train with a later GCC.");
    }
    skip(8);
  }

  bool at_end() const { return at_ + 8 > bytes_.size(); }
  size_t position() const { return at_; }
  void go_to(size_t position) { at_ = position; }
  std::string_view skip(size_t size) {
    if (size > bytes_.size() - std::min(at_, bytes_.size())) damaged(file_);
    return std::string_view(bytes_).substr(std::exchange(at_, at_ + size), size);
  }
  uint32_t word() { return value_at<uint32_t>(skip(sizeof(uint32_t))); }
  uint64_t counter() { return value_at(skip(sizeof(uint64_t))); }
  std::string text() { return std::string(up_to_null(skip(word()))); }

  uint32_t version = 0;

 private:
  const fs::path& file_;
  std::string bytes_;
  size_t at_ = 0;
};

// Each site has a total, a number of values, and then each value with its count.
void add_lists(Counters& sum, const Counters& more, uint64_t weight) {
  struct Site {
    uint64_t total = 0;
    std::map<uint64_t, uint64_t> counts;
  };
  std::vector<Site> sites;
  for (const auto& [list, factor] : {std::pair<const Counters*, uint64_t>{&sum, 1}, {&more, weight}}) {
    for (size_t at = 0, index = 0; at + 1 < list->size(); ++index) {
      sites.resize(std::max(sites.size(), index + 1));
      // GCC negates the total once it has had to forget a value.
      sites[index].total += static_cast<uint64_t>(std::abs(static_cast<int64_t>((*list)[at]))) * factor;
      uint64_t values = (*list)[at + 1];
      for (at += 2; values > 0 && at + 1 < list->size(); --values, at += 2)
        sites[index].counts[(*list)[at]] += (*list)[at + 1] * factor;
    }
  }
  sum.clear();
  for (const auto& [total, counts] : sites) {
    std::vector<std::pair<uint64_t, uint64_t>> common(counts.begin(), counts.end());
    std::ranges::sort(common, std::greater(), [](const auto& entry) { return std::pair(entry.second, entry.first); });
    common.resize(std::min(common.size(), most_values_at_a_site));
    sum.insert(sum.end(), {total, common.size()});
    for (const auto& [value, count] : common) sum.insert(sum.end(), {value, count});
  }
}

void add_counters(uint32_t tag, Counters& sum, const Counters& more, uint64_t weight) {
  if (tag == common_values || tag == indirect_calls) {
    add_lists(sum, more, weight);
    return;
  }
  sum.resize(std::max(sum.size(), more.size()));
  for (size_t i = 0; i < more.size(); ++i) {
    if (tag == bits_seen || tag == conditions)
      sum[i] |= more[i];
    else if (tag == first_run)
      sum[i] = sum[i] == 0 || more[i] == 0 ? sum[i] + more[i] : std::min(sum[i], more[i]);
    else
      sum[i] = saturating_sum(sum[i], more[i] * weight);
  }
}

void add_object(GcovProfile& profile, const std::string& object, const GcovFunctions& more, uint64_t weight) {
  GcovFunctions& functions = profile.objects[object];
  std::map<std::pair<uint32_t, uint32_t>, size_t> places;
  for (size_t i = 0; i < functions.size(); ++i) places[{functions[i].ident, functions[i].flow_checksum}] = i;
  for (const auto& function : more) {
    const auto [place, is_new] = places.try_emplace({function.ident, function.flow_checksum}, functions.size());
    if (is_new) functions.push_back({function.ident, function.line_checksum, function.flow_checksum, function.name});
    if (is_new) functions.back().call_ids = function.call_ids;
    auto& counters = functions[place->second].counters;
    for (const auto& [tag, values] : function.counters) add_counters(tag, counters[tag], values, weight);
    if (const auto found = counters.find(arcs); found != counters.end() && !found->second.empty())
      profile.largest_count = std::max(profile.largest_count, std::ranges::max(found->second));
  }
}

void take_version(GcovProfile& profile, uint32_t version) {
  if (profile.version != 0 && major_of(profile.version) != major_of(version)) {
    fail(codes::profile_version_mismatch,
         fmt::format("the files mix counts of GCC {} and GCC {}", major_of(profile.version), major_of(version)),
         "Use files from one instrumented build.");
  }
  profile.version = version;
}

}  // namespace

uint64_t GcovFunction::count() const {
  if (!counters.contains(arcs)) return 0;
  return std::accumulate(counters.at(arcs).begin(), counters.at(arcs).end(), uint64_t{0}, saturating_sum);
}

GcovFunctions read_gcno(const fs::path& file) {
  Reader in(file, notes_magic);
  in.text();
  in.word();
  GcovFunctions functions;
  while (!in.at_end()) {
    const uint32_t tag = in.word();
    const size_t size = in.word();
    const size_t end = in.position() + size;
    if (tag == function_tag) {
      GcovFunction& function = functions.emplace_back(GcovFunction{in.word(), in.word(), in.word(), in.text()});
      in.word();
      function.file = in.text();
      function.line = in.word();
    }
    in.go_to(end);
  }
  return functions;
}

std::string gcov_name_of(const fs::path& object, std::string_view ending) {
  const bool is_usual = has({".o", ".obj", ""}, object.extension().string());
  return (is_usual ? fs::path(object).replace_extension().string() : object.string() + ".own").append(ending);
}

void write_call_ids(const fs::path& gcno, const CallIds& ids) {
  const fs::path file = fs::path(gcno).replace_extension(".gcid");
  fs::remove(file);
  append_file(file, Json(ids).dump());
}

CallIds read_call_ids(const fs::path& gcno) {
  const Json json = load_json(fs::path(gcno).replace_extension(".gcid"));
  CallIds ids;
  for (const auto& name : json.keys()) {
    for (const auto& id : json[name].items()) ids[name].push_back(static_cast<uint32_t>(id.count()));
  }
  return ids;
}

std::vector<uint64_t*> call_targets_of(GcovFunction& function) {
  if (!function.counters.contains(indirect_calls)) return {};
  Counters& list = function.counters[indirect_calls];
  std::vector<uint64_t*> targets;
  for (size_t at = 0; at + 1 < list.size();) {
    uint64_t values = list[at + 1];
    for (at += 2; values > 0 && at + 1 < list.size(); --values, at += 2) targets.push_back(&list[at]);
  }
  return targets;
}

std::string GcovProfile::entry_for(const std::string& name) const {
  if (objects.contains(name) || !name.ends_with(".own")) return name;
  return fs::path(name).replace_extension().replace_extension();
}

uint64_t GcovProfile::add_gcda(const fs::path& gcda, const fs::path& gcno, const std::string& object) {
  Reader in(gcda, data_magic);
  take_version(*this, in.version);
  std::map<uint32_t, std::string> names;
  if (is_file(gcno)) {
    for (const auto& function : read_gcno(gcno)) names[function.ident] = function.name;
  }
  CallIds call_ids = read_call_ids(gcno);
  GcovFunctions functions;
  while (!in.at_end()) {
    const uint32_t tag = in.word();
    // A negative size stands for that many bytes of zeros.
    const int64_t size = static_cast<int32_t>(in.word());
    if (tag == function_tag && size > 0) {
      GcovFunction& function = functions.emplace_back(GcovFunction{in.word(), in.word(), in.word()});
      function.name = names.contains(function.ident)
                          ? names[function.ident]
                          : fmt::format("#{} of {}", function.ident, fs::path(object).filename().string());
      function.call_ids = call_ids[function.name];
    } else if (tag >= arcs && tag < summary_tag && !functions.empty()) {
      const size_t count = static_cast<size_t>(std::abs(size)) / sizeof(uint64_t);
      if (count > most_counters_in_a_record) damaged(gcda);
      for (uint64_t& counter : functions.back().counters[tag] = Counters(count)) counter = size < 0 ? 0 : in.counter();
    } else {
      in.skip(static_cast<size_t>(size));
    }
  }
  add_object(*this, object, functions, 1);
  uint64_t sum = 0;
  for (const auto& function : functions) sum = saturating_sum(sum, function.count());
  return sum;
}

void GcovProfile::add(const GcovProfile& more, uint64_t weight) {
  take_version(*this, more.version);
  for (const auto& [object, functions] : more.objects) add_object(*this, object, functions, weight);
}

void GcovProfile::for_each_reached(const std::function<void(uint64_t)>& visit) const {
  for (const auto& [object, functions] : objects) {
    for (const auto& function : functions) {
      if (!function.counters.contains(arcs)) continue;
      uint64_t number = std::hash<std::string>()(object + function.name);
      for (const uint64_t count : function.counters.at(arcs)) {
        if (count > 0) visit(number);
        ++number;
      }
    }
  }
}

ProfileCounts GcovProfile::counts() const {
  ProfileCounts all;
  for (const auto& [object, functions] : objects) {
    for (const auto& function : functions) all.push_back({function.name, function.flow_checksum, function.count()});
  }
  return all;
}

int GcovProfile::gcc_major() const { return major_of(version); }

std::string GcovProfile::gcda_of(const GcovFunctions& functions) const {
  const auto words = [](auto... values) { return bytes_of(static_cast<uint32_t>(values)...); };
  std::string bytes =
      words(data_magic, version, 0, 0, summary_tag, 8, 1, std::min<uint64_t>(largest_count, UINT32_MAX));
  for (const auto& function : functions) {
    bytes += words(function_tag, 12, function.ident, function.line_checksum, function.flow_checksum);
    for (const auto& [tag, counters] : with_spare_sites(function.counters)) {
      bytes += words(tag, counters.size() * sizeof(uint64_t));
      for (const uint64_t counter : counters) bytes += bytes_of(counter);
    }
  }
  return bytes + words(0);
}

std::string GcovProfile::to_text() const {
  std::string text = fmt::format("{}1 {} {}\n", gcov_text_mark, version, rounded_count(largest_count));
  for (const auto& [object, functions] : objects) {
    text += fmt::format("object {}\n", object);
    for (const auto& function : functions) {
      text += fmt::format("function {} {} {} {}\n", function.ident, function.line_checksum, function.flow_checksum,
                          function.name);
      for (const auto& [tag, counters] : function.counters)
        text += fmt::format("counters {} {}\n", tag, fmt::join(counters, " "));
      if (!function.call_ids.empty()) text += fmt::format("call-ids {}\n", fmt::join(function.call_ids, " "));
    }
  }
  return text + "end\n";
}

GcovProfile GcovProfile::load(const fs::path& text_file) {
  GcovProfile profile;
  GcovFunctions* functions = nullptr;
  bool is_whole = false;
  const std::string text = read_file(text_file);
  for (const auto line : split_lines(without_byte_order_mark(text))) {
    const auto words = split_words(line);
    const auto number = [&](size_t at) {
      const auto value = at < words.size() ? parse_integer<uint64_t>(words[at]) : std::nullopt;
      if (!value) damaged(text_file);
      return *value;
    };
    const auto word = [&](size_t at) { return static_cast<uint32_t>(number(at)); };
    const auto rest_from = [&](size_t at) { return std::string(trim({words[at].begin(), line.end()})); };
    if (words.empty()) continue;
    if (line.starts_with(gcov_text_mark)) {
      if (number(1) > 1)
        fail(codes::newer_format, fmt::format("a newer pgo-driver wrote {}", text_file.string()),
             "Upgrade pgo-driver.");
      profile = {word(2), number(3)};
      functions = nullptr;
    } else if (words[0] == "object" && words.size() > 1) {
      functions = &profile.objects[rest_from(1)];
    } else if (words[0] == "function" && words.size() > 4 && functions != nullptr) {
      functions->push_back({word(1), word(2), word(3), rest_from(4)});
    } else if (words[0] == "counters" && functions != nullptr && !functions->empty()) {
      Counters& counters = functions->back().counters[word(1)];
      for (size_t at = 2; at < words.size(); ++at) counters.push_back(number(at));
    } else if (words[0] == "call-ids" && functions != nullptr && !functions->empty()) {
      for (size_t at = 1; at < words.size(); ++at) functions->back().call_ids.push_back(word(at));
    } else if (words[0] != "end") {
      damaged(text_file);
    }
    is_whole = words[0] == "end";
  }
  if (!is_whole) damaged(text_file);
  return profile;
}

}  // namespace pgo
