#include "driver/formats/perf_data.hpp"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <fstream>

#include "driver/findings/finding.hpp"
#include "driver/formats/bytes.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/interrupt.hpp"

namespace pgo {
namespace {

// The kernel's headers do not declare these parts of the format.
struct Section {
  uint64_t offset;
  uint64_t size;
};

// After the data comes one Section for each feature bit that is set.
struct Header {
  std::array<char, 8> magic;
  uint64_t size;
  uint64_t attribute_size;
  Section attributes;
  Section data;
  Section unused;
  std::array<uint64_t, 4> features;
};

constexpr unsigned feature_build_id = 2;
constexpr unsigned feature_branch_stack = 15;
constexpr unsigned feature_hardware_trace = 18;
constexpr unsigned feature_compressed = 27;

constexpr uint32_t record_finished_round = 68;

// A build id entry is a record header, a pid, this many bytes, and the file's name.
constexpr size_t build_id_field = 24;
constexpr size_t longest_build_id = 20;
// The byte after the longest id then holds the real size.
constexpr uint16_t misc_build_id_size = 1U << 15U;

struct CutShort {};

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes(uint64_t count, uint64_t size = 1) {
    if (count > bytes_.size() / size) throw CutShort{};
    const std::string_view taken = bytes_.substr(0, count * size);
    bytes_.remove_prefix(taken.size());
    return taken;
  }
  template <typename Value = uint64_t>
  Value take() {
    return value_at<Value>(bytes(sizeof(Value)));
  }
  std::string text() const { return std::string(up_to_null(bytes_)); }

 private:
  std::string_view bytes_;
};

class PerfDataReader {
 public:
  PerfDataReader(const fs::path& file, AddressSpaces& spaces)
      : in_(file, std::ios::binary), size_(fs::file_size(file)), spaces_(spaces) {
    if (perf_name_of(file) != file) thread_files_ = glob_files(file.parent_path(), "data.[0-9]*");
  }

  bool read(const SampleVisitor& visit) {
    constexpr uint64_t piped_header_size = 16;
    if (value_at(fetch(8, 8)) == piped_header_size) return false;
    const auto header = value_at<Header>(fetch(0, sizeof(Header)));
    const auto has_feature = [&](unsigned bit) { return ((header.features[0] >> bit) & 1U) != 0; };
    // perf fills in the size last, so without one it did not finish.
    if (header.data.size == 0 || header.data.size > size_ || header.data.offset > size_ - header.data.size)
      throw CutShort{};
    if (has_feature(feature_compressed) || has_feature(feature_hardware_trace) || !read_attributes(header))
      return false;
    if (has_feature(feature_build_id)) {
      const auto before = static_cast<uint64_t>(std::popcount(header.features[0] & ((1U << feature_build_id) - 1)));
      const uint64_t at = header.data.offset + header.data.size + (before * sizeof(Section));
      read_build_ids(value_at<Section>(fetch(at, sizeof(Section))));
    }
    // Records are in order only for each CPU, so all mappings are read before any sample.
    for_each_event(header.data, std::bind_front(&PerfDataReader::read_change, this));
    for_each_event(header.data, [&](const perf_event_header& record, std::string_view body) {
      if (record.type != PERF_RECORD_SAMPLE) return;
      read_sample(Cursor(body));
      visit(spaces_, sample_);
    });
    return true;
  }

 private:
  std::string fetch(uint64_t offset, uint64_t size) {
    if (size > size_ || offset > size_ - size) throw CutShort{};
    std::string bytes(size, '\0');
    in_.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), static_cast<std::streamsize>(size));
    return bytes;
  }

  using RecordVisitor = std::function<void(const perf_event_header&, std::string_view)>;

  void for_each_event(const Section& own, const RecordVisitor& visit) {
    for_each_record(in_, own, visit);
    for (const auto& file : thread_files_) {
      std::ifstream more(file, std::ios::binary);
      for_each_record(more, {0, fs::file_size(file)}, visit);
    }
  }

  static void for_each_record(std::istream& in, const Section& section, const RecordVisitor& visit) {
    in.seekg(static_cast<std::streamoff>(section.offset));
    std::string bytes(size_t{UINT16_MAX} + 1, '\0');
    for (uint64_t at = 0; at < section.size;) {
      throw_if_interrupted();
      in.read(bytes.data(), sizeof(perf_event_header));
      const auto record = value_at<perf_event_header>(bytes);
      if (record.size < sizeof record) throw CutShort{};
      const size_t size = record.size - sizeof record;
      if (!in.read(bytes.data(), static_cast<std::streamsize>(size))) throw CutShort{};
      visit(record, {bytes.data(), size});
      at += record.size;
    }
  }

  // False if the events' samples are laid out in different ways, or hold counter values.
  bool read_attributes(const Header& header) {
    if (header.attribute_size < PERF_ATTR_SIZE_VER0 || header.attribute_size > header.attributes.size) throw CutShort{};
    bool found = false;
    for (uint64_t at = 0; at < header.attributes.size; at += header.attribute_size) {
      std::string bytes = fetch(header.attributes.offset + at, header.attribute_size - sizeof(Section));
      bytes.resize(sizeof(perf_event_attr));
      const auto event = value_at<perf_event_attr>(bytes);
      // perf adds this one to follow mappings, and it takes no samples.
      if (event.type == PERF_TYPE_SOFTWARE && event.config == PERF_COUNT_SW_DUMMY) continue;
      if (std::exchange(found, true) && event.sample_type != event_.sample_type) return false;
      event_ = event;
    }
    return !holds(PERF_SAMPLE_READ);
  }

  void read_build_ids(const Section& section) {
    for_each_record(in_, section, [&](const perf_event_header& record, std::string_view body) {
      Cursor cursor(body);
      cursor.take<uint32_t>();
      const std::string_view field = cursor.bytes(build_id_field);
      const size_t size =
          (record.misc & misc_build_id_size) != 0 ? static_cast<uint8_t>(field[longest_build_id]) : longest_build_id;
      spaces_.add_build_id(cursor.text(), to_hex(field.substr(0, size)));
    });
  }

  bool holds(uint64_t field) const { return (event_.sample_type & field) != 0; }
  uint64_t fields_among(uint64_t fields) const {
    return static_cast<uint64_t>(std::popcount(event_.sample_type & fields));
  }

  // Records that are not samples end with some of a sample's fields, among them the time.
  uint64_t time_of(std::string_view body) const {
    if (event_.sample_id_all == 0 || !holds(PERF_SAMPLE_TIME)) return 0;
    const uint64_t size =
        8 * (1 + fields_among(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
    return Cursor(body.substr(body.size() - std::min(size, body.size()))).take();
  }

  void read_change(const perf_event_header& record, std::string_view body) {
    if (record.type != PERF_RECORD_FORK && record.type != PERF_RECORD_COMM && record.type != PERF_RECORD_MMAP &&
        record.type != PERF_RECORD_MMAP2)
      return;
    Cursor cursor(body);
    const auto pid = cursor.take<uint32_t>();
    const auto parent_or_thread = cursor.take<uint32_t>();
    if (record.type == PERF_RECORD_FORK) {
      spaces_.fork(pid, parent_or_thread, time_of(body));
      return;
    }
    if (record.type == PERF_RECORD_COMM) {
      if ((record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) spaces_.exec(pid, time_of(body));
      return;
    }
    Mapping mapping{cursor.take(), cursor.take(), cursor.take(), time_of(body), ""};
    if (record.type == PERF_RECORD_MMAP2) {
      const std::string_view identity = cursor.bytes(24);
      if ((record.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0)
        mapping.build_id = to_hex(identity.substr(4, static_cast<uint8_t>(identity[0])));
      if ((cursor.take() & static_cast<uint64_t>(PROT_EXEC)) == 0) return;
    }
    mapping.file = cursor.text();
    spaces_.map(pid, std::move(mapping));
  }

  void read_sample(Cursor cursor) {
    cursor.bytes(fields_among(PERF_SAMPLE_IDENTIFIER), 8);
    sample_.address = holds(PERF_SAMPLE_IP) ? cursor.take() : 0;
    sample_.pid = holds(PERF_SAMPLE_TID) ? static_cast<uint32_t>(cursor.take()) : 0;
    sample_.time = holds(PERF_SAMPLE_TIME) ? cursor.take() : AddressSpaces::any_time;
    cursor.bytes(
        fields_among(PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD),
        8);
    if (holds(PERF_SAMPLE_CALLCHAIN)) cursor.bytes(cursor.take(), 8);
    if (holds(PERF_SAMPLE_RAW)) cursor.bytes(cursor.take<uint32_t>());
    sample_.branches.clear();
    // With --call-graph lbr the entries are a call stack, and say nothing of the path taken.
    if (!holds(PERF_SAMPLE_BRANCH_STACK) || (event_.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0) return;
    const uint64_t count = cursor.take();
    if ((event_.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) cursor.take();
    for (uint64_t i = 0; i < count; ++i) {
      sample_.branches.push_back({cursor.take(), cursor.take()});
      cursor.take();
    }
  }

  std::ifstream in_;
  uint64_t size_;
  AddressSpaces& spaces_;
  Paths thread_files_;
  perf_event_attr event_{};
  Sample sample_;
};

std::string padded_name(std::string text) { return text.append(8 - (text.size() % 8), '\0'); }

std::string record_bytes(uint32_t type, uint16_t misc, const std::string& body) {
  return bytes_of(perf_event_header{type, misc, static_cast<uint16_t>(sizeof(perf_event_header) + body.size())}) + body;
}

std::string attribute_bytes() {
  perf_event_attr event{};
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_CPU_CLOCK;
  // An old size, which every perf knows.
  event.size = PERF_ATTR_SIZE_VER5;
  event.sample_period = 1;
  event.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_BRANCH_STACK;
  event.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER;
  event.exclude_kernel = event.mmap = event.mmap2 = event.comm = event.comm_exec = event.sample_id_all = 1;
  return bytes_of(event).substr(0, PERF_ATTR_SIZE_VER5) + bytes_of(Section{});
}

std::string build_id_entry(const std::string& file, std::string_view hex) {
  std::string field(build_id_field, '\0');
  const size_t size = std::min(hex.size() / 2, longest_build_id);
  for (size_t i = 0; i < size; ++i)
    field[i] = static_cast<char>(parse_integer<uint8_t>(hex.substr(2 * i, 2), 16).value_or(0));
  field[longest_build_id] = static_cast<char>(size);
  return record_bytes(0, PERF_RECORD_MISC_USER | misc_build_id_size, bytes_of(int32_t{-1}) + field + padded_name(file));
}

}  // namespace

bool is_perf_thread_file(const fs::path& file) {
  const fs::path header = file.parent_path() / "data";
  return file.stem() == "data" && file != header && parse_integer<int>(file.extension().string().substr(1)) &&
         is_file(header) && read_file(header, 8) == "PERFILE2";
}

fs::path perf_name_of(const fs::path& file) {
  return file.filename() == "data" && is_file(file.parent_path() / "data.0") ? file.parent_path() : file;
}

bool read_perf_data(const fs::path& file, const SampleVisitor& visit) {
  AddressSpaces spaces;
  return read_perf_part(file, spaces, visit);
}

bool read_perf_part(const fs::path& file, AddressSpaces& spaces, const SampleVisitor& visit) {
  try {
    return PerfDataReader(file, spaces).read(visit);
  } catch (const CutShort&) {
    fail(codes::corrupt_profile, fmt::format("{} is cut short or damaged", file.string()),
         "Record again, and let perf finish: stop it with Ctrl-C, not with SIGKILL.");
  }
}

PerfDataWriter::PerfDataWriter(const fs::path& file) : out_(file) {
  out_.write(bytes_of(Header{}) + attribute_bytes());
}

void PerfDataWriter::add_record(uint32_t type, uint16_t misc, const std::string& body) {
  const std::string bytes = record_bytes(type, misc, body);
  out_.write(bytes);
  data_size_ += bytes.size();
}

void PerfDataWriter::exec(uint32_t pid, uint64_t time, const std::string& name) {
  add_record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
             bytes_of(pid, pid) + padded_name(name) + bytes_of(pid, pid, time));
}

void PerfDataWriter::map(uint32_t pid, const Mapping& mapping) {
  const std::array<uint64_t, 3> no_inode{};
  add_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
             bytes_of(pid, pid, mapping.start, mapping.size, mapping.file_offset, no_inode,
                      uint32_t{PROT_READ | PROT_EXEC}, uint32_t{MAP_PRIVATE}) +
                 padded_name(mapping.file) + bytes_of(pid, pid, mapping.time));
  if (!mapping.build_id.empty()) build_ids_[mapping.file] = mapping.build_id;
}

void PerfDataWriter::sample(const Sample& sample, uint32_t thread) {
  // perf2bolt needs each branch marked as predicted or mispredicted. That is unknown here, so all are predicted.
  constexpr uint64_t predicted = 2;
  std::string body = bytes_of(sample.address, sample.pid, thread, sample.time, uint64_t{sample.branches.size()});
  for (const auto& [from, to] : sample.branches) body += bytes_of(from, to, predicted);
  add_record(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, body);
  // Without these marks, perf holds the whole file in memory to sort it.
  if (++samples_ % 1000 == 0) add_record(record_finished_round, 0, "");
}

void PerfDataWriter::finish() {
  add_record(record_finished_round, 0, "");
  std::string ids;
  for (const auto& [file, id] : build_ids_) ids += build_id_entry(file, id);
  const uint64_t attribute_size = attribute_bytes().size();
  const Section data{sizeof(Header) + attribute_size, data_size_};
  const uint64_t features_at = data.offset + data.size + (2 * sizeof(Section));
  out_.write(bytes_of(Section{features_at, ids.size()}, Section{features_at + ids.size(), 0}) + ids);
  out_.overwrite_start(bytes_of(Header{{'P', 'E', 'R', 'F', 'I', 'L', 'E', '2'},
                                       sizeof(Header),
                                       attribute_size,
                                       {sizeof(Header), attribute_size},
                                       data,
                                       {},
                                       {(1U << feature_build_id) | (1U << feature_branch_stack)}}));
  out_.commit();
}

}  // namespace pgo
