// Samples of a workload, sorted by whose code they fell in.
#pragma once

#include "driver/formats/function_table.hpp"
#include "driver/formats/recording.hpp"
#include "driver/model/tree.hpp"

namespace pgo {

class TimeSamples {
 public:
  explicit TimeSamples(const Tree& tree);

  void add(const AddressSpaces& spaces, const Sample& sample);

  // In the tree's own binaries, by the name that a function had before LTO or BOLT. Stripped code is under "".
  const std::map<std::string, uint64_t>& functions() const { return functions_; }
  // Those of them that fell in a part that BOLT split off because training never ran it.
  const std::map<std::string, uint64_t>& cold_parts() const { return cold_parts_; }
  // By the name of the file.
  const std::map<std::string, uint64_t>& libraries() const { return libraries_; }
  uint64_t allocator() const { return allocator_; }
  uint64_t total() const { return total_; }

 private:
  struct MappedFile {
    ElfFacts facts;
    FunctionTable functions;
  };

  const MappedFile& open(const std::string& file);

  fs::path directory_;
  std::map<std::string, MappedFile> files_;
  std::map<std::string, uint64_t> functions_;
  std::map<std::string, uint64_t> cold_parts_;
  std::map<std::string, uint64_t> libraries_;
  uint64_t allocator_ = 0;
  uint64_t total_ = 0;
};

}  // namespace pgo
