#include "driver/formats/sample_export.hpp"

#include "driver/formats/function_table.hpp"

namespace pgo {
namespace {

using PairCounts = std::map<std::pair<uint64_t, uint64_t>, uint64_t>;

// Some processors repeat an entry of their branch records, which gives a long range of code that never ran.
PairCounts ranges_of(const BinarySamples& binary) {
  const FunctionTable functions(binary.file);
  PairCounts ranges;
  for (const auto* source : {&binary.traces, &binary.runs}) {
    for (const auto& [trace, count] : *source) {
      if (trace[1] != 0 && trace[2] >= trace[1] && functions.at(trace[1]) == functions.at(trace[2]))
        ranges[{trace[1], trace[2]}] += count;
    }
  }
  return ranges;
}

PairCounts branches_of(const BinarySamples& binary, bool inside_only) {
  PairCounts branches;
  for (const auto& [trace, count] : binary.traces) {
    if (!inside_only || (trace[0] != 0 && trace[1] != 0)) branches[{trace[0], trace[1]}] += count;
  }
  return branches;
}

void write_pairs(AtomicFile& out, const PairCounts& pairs, std::string_view joint, uint64_t base = 0) {
  out.write(fmt::format("{}\n", pairs.size()));
  for (const auto& [pair, count] : pairs)
    out.write(fmt::format("{:x}{}{:x}:{}\n", pair.first - base, joint, pair.second - base, count));
}

}  // namespace

void write_for_profgen(const BinarySamples& binary, const fs::path& file) {
  PairCounts ranges = ranges_of(binary);
  if (!binary.has_branches()) {
    for (const auto& [address, count] : binary.addresses) ranges[{address, address}] = count;
  }
  AtomicFile out(file);
  write_pairs(out, ranges, "-");
  write_pairs(out, branches_of(binary, true), "->");
  out.commit();
}

void write_for_create_llvm_prof(const BinarySamples& binary, const fs::path& file) {
  // create_llvm_prof takes addresses relative to the first segment.
  const uint64_t base = binary.facts.segments.empty() ? 0 : binary.facts.segments[0].address;
  AtomicFile out(file);
  write_pairs(out, ranges_of(binary), "-", base);
  out.write(fmt::format("{}\n", binary.addresses.size()));
  for (const auto& [address, count] : std::map(binary.addresses.begin(), binary.addresses.end()))
    out.write(fmt::format("{:x}:{}\n", address - base, count));
  write_pairs(out, branches_of(binary, true), "->", base);
  out.commit();
}

void write_preaggregated(const BinarySamples& binary, const fs::path& file) {
  const FunctionTable functions(binary.file);
  std::map<BinarySamples::Trace, uint64_t> runs(binary.runs.begin(), binary.runs.end());
  for (const auto& [trace, count] : binary.traces) {
    if (trace[1] != 0 && trace[2] >= trace[1])
      runs[{functions.at(trace[0]) == functions.at(trace[1]) ? 0U : 1U, trace[1], trace[2]}] += count;
  }
  const auto place = [](uint64_t address) { return address == 0 ? std::string("X:0") : fmt::format("{:x}", address); };
  AtomicFile out(file);
  for (const auto& [pair, count] : branches_of(binary, false))
    out.write(fmt::format("B {} {} {} 0\n", place(pair.first), place(pair.second), count));
  // "f" marks a range that was entered from another function, so that BOLT can tell a return from a jump.
  for (const auto& [run, count] : runs)
    out.write(fmt::format("{} {:x} {:x} {}\n", run[0] == 0 ? 'F' : 'f', run[1], run[2], count));
  out.commit();
}

void write_sampled_fdata(const BinarySamples& binary, const fs::path& file) {
  const FunctionTable functions(binary.file);
  AtomicFile out(file);
  out.write("no_lbr cpu-clock:\n");
  for (const auto& [address, count] : std::map(binary.addresses.begin(), binary.addresses.end())) {
    if (const auto* function = functions.at(address))
      out.write(fmt::format("1 {} {:x} {}\n", function->name, address - function->start, count));
  }
  out.commit();
}

ProfileCounts counts_by_symbol(const BinarySamples& binary) {
  const FunctionTable functions(binary.file);
  ProfileCounts counts;
  const auto add = [&](uint64_t address, uint64_t count) {
    if (const auto* function = functions.at(address)) counts.push_back({function->name, 0, count});
  };
  for (const auto& [address, count] : binary.addresses) add(address, count);
  for (const auto& [trace, count] : binary.traces) add(trace[1], count);
  for (const auto& [run, count] : binary.runs) add(run[1], count);
  return by_function(counts);
}

}  // namespace pgo
