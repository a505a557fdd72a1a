#include <sys/mman.h>

#include "driver/formats/perf_data.hpp"
#include "driver/formats/perf_layout.hpp"

namespace pgo {
namespace {

using namespace perf_layout;

template <typename... Values>
std::string bytes_of(const Values&... values) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  return bytes;
}

std::string padded(std::string text) { return text.append(8 - (text.size() % 8), '\0'); }

std::string record(uint32_t type, uint16_t misc, const std::string& body) {
  return bytes_of(perf_event_header{type, misc, static_cast<uint16_t>(sizeof(perf_event_header) + body.size())}) + body;
}

std::string attributes() {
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
  return record(0, PERF_RECORD_MISC_USER | misc_build_id_size, bytes_of(int32_t{-1}) + field + padded(file));
}

}  // namespace

PerfDataWriter::PerfDataWriter(const fs::path& file) : out_(file) { out_.write(bytes_of(Header{}) + attributes()); }

void PerfDataWriter::add_record(uint32_t type, uint16_t misc, const std::string& body) {
  const std::string bytes = record(type, misc, body);
  out_.write(bytes);
  data_size_ += bytes.size();
}

void PerfDataWriter::exec(uint32_t pid, uint64_t time, const std::string& name) {
  add_record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
             bytes_of(pid, pid) + padded(name) + bytes_of(pid, pid, time));
}

void PerfDataWriter::map(uint32_t pid, const Mapping& mapping) {
  const std::array<uint64_t, 3> no_inode{};
  add_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
             bytes_of(pid, pid, mapping.start, mapping.size, mapping.file_offset, no_inode,
                      uint32_t{PROT_READ | PROT_EXEC}, uint32_t{MAP_PRIVATE}) +
                 padded(mapping.file) + bytes_of(pid, pid, mapping.time));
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
  const uint64_t attribute_size = attributes().size();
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
