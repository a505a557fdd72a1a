// perf's binary format, read and written without perf, which machines that have no PMU often lack.
#pragma once

#include "driver/formats/recording.hpp"

namespace pgo {

// Streams the samples. Returns false, having visited none, for what only perf can decode: a compressed file, a piped
// one, or a hardware trace. Throws corrupt-profile.
bool read_perf_data(const fs::path& file, const SampleVisitor& visit);
// The same for one of the files of a recording. Only an earlier one tells what a running process has mapped.
bool read_perf_part(const fs::path& file, AddressSpaces& spaces, const SampleVisitor& visit);

// `perf record --threads` writes a directory: "data" has the header, and "data.0" and so on have the samples.
bool is_perf_thread_file(const fs::path& file);
// What perf itself calls the recording whose header is in `file`.
fs::path perf_name_of(const fs::path& file);

// Writes what `perf record -j any,u` would. The file appears when it is finished.
class PerfDataWriter {
 public:
  explicit PerfDataWriter(const fs::path& file);

  void exec(uint32_t pid, uint64_t time, const std::string& name);
  void map(uint32_t pid, const Mapping& mapping);
  void sample(const Sample& sample, uint32_t thread);
  void finish();

 private:
  void add_record(uint32_t type, uint16_t misc, const std::string& body);

  AtomicFile out_;
  uint64_t data_size_ = 0;
  uint64_t samples_ = 0;
  std::map<std::string, std::string> build_ids_;
};

}  // namespace pgo
