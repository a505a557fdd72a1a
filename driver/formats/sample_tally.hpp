// Samples added up by their place in a binary. Its size depends on the code that ran, not on the length of a recording.
#pragma once

#include <array>
#include <unordered_map>

#include "driver/formats/elf.hpp"
#include "driver/formats/recording.hpp"

namespace pgo {

// Addresses are the ELF file's own. 0 stands for any place outside it.
struct BinarySamples {
  // A taken branch, and the end of the straight run after it; 0 where that is not known.
  using Trace = std::array<uint64_t, 3>;
  struct TraceHash {
    size_t operator()(const Trace& trace) const {
      return ((trace[0] * 0x9E3779B97F4A7C15) ^ (trace[1] * 0xC2B2AE3D27D4EB4F)) + trace[2];
    }
  };

  fs::path file;
  ElfFacts facts;
  std::unordered_map<Trace, uint64_t, TraceHash> traces = {};
  // Runs whose branch a pre-aggregated file lists apart: {1 if entered from another function, start, end}.
  std::unordered_map<Trace, uint64_t, TraceHash> runs = {};
  std::unordered_map<uint64_t, uint64_t> addresses = {};
  // Branches or, where there are none, samples; before weighting.
  uint64_t observations = 0;
  uint64_t largest_weight = 1;
  bool matched_by_name = false;

  bool has_branches() const { return !traces.empty() || !runs.empty(); }
};

class SampleTally {
 public:
  // What the recording says about a file in which samples fell.
  struct SeenFile {
    std::string build_id;
    uint64_t samples = 0;
  };

  explicit SampleTally(const Paths& binaries);

  // Returns how many observations fell in the binaries.
  uint64_t add(const AddressSpaces& spaces, const Sample& sample, uint64_t weight = 1);
  // BOLT's pre-aggregated records. Throws corrupt-profile.
  void add_preaggregated(const fs::path& file);

  const std::vector<BinarySamples>& binaries() const { return binaries_; }
  const std::map<std::string, SeenFile>& seen_files() const { return seen_files_; }
  uint64_t observations() const;
  bool has_branches() const { return has_branches_; }
  // The share of observations that occurred only once. This is the Good-Turing estimate of what is still unseen.
  double unseen_share() const;

 private:
  struct Place {
    BinarySamples* binary = nullptr;
    uint64_t address = 0;
  };

  BinarySamples* owner_of(const Mapping& mapping, const std::string& build_id);
  Place parse_place(std::string_view word);
  bool add_preaggregated_record(const std::vector<std::string_view>& words);

  std::vector<BinarySamples> binaries_;
  std::map<std::string, SeenFile> seen_files_;
  bool has_branches_ = false;
};

bool looks_preaggregated(std::string_view first_line);

}  // namespace pgo
