#include "stages/tune/levers.hpp"

#include "driver/compiler/compiler.hpp"
#include "driver/util/machine.hpp"
#include "stages/tune/linkage.hpp"

namespace pgo {
namespace {

constexpr uint64_t least_code_for_huge_pages = 4 * mebibyte;
constexpr const char* huge_page_price = "more memory, in steps of 2 MiB";

std::string first_of(std::initializer_list<std::string> obstacles) {
  const auto* found = std::ranges::find_if(obstacles, [](const std::string& each) { return !each.empty(); });
  return found == obstacles.end() ? "" : *found;
}

std::string unless(bool condition, const char* problem) { return condition ? "" : problem; }

Variant llvm_option(const std::string& option, bool has_lto) {
  return {.flags = {"-mllvm", option}, .link_flags = has_lto ? Strings{"-Wl,-plugin-opt=" + option} : Strings{}};
}

// With LTO, only the link generates code.
Variant back_end_options(const Strings& options, bool has_lto) {
  Variant variant;
  for (const auto& option : options)
    variant.add(has_lto ? Variant{.link_flags = {"-Wl,-plugin-opt=" + option}} : llvm_option(option, false));
  return variant;
}

Lever allocator_lever(const Allocator& allocator, const Linkage& linkage, const Toolchain* toolchain) {
  const fs::path library = toolchain != nullptr ? allocator.find(*toolchain) : fs::path();
  return {.name = allocator.name,
          .variant = {.program_link_flags = allocator.link_flags(library)},
          .group = "heap",
          .needs = {"allocator"},
          .price = fmt::format("{} {} ({} licence)", library.extension() == ".a" ? "it contains" : "it needs",
                               library.filename().string(), allocator.licence),
          .obstacle = first_of(
              {linkage.against_another_allocator(), library.empty() ? allocator.package + " is not installed" : ""}),
          .why_no_effect = [allocator](const Evidence& seen) { return allocator.why_no_effect(seen.tree); },
          .share_of_time = &TimeSplit::allocator,
          .library_for_an_offer =
              toolchain != nullptr && linkage.is_dynamic ? allocator.find_shared(*toolchain) : fs::path()};
}

Levers heap_levers(const StartingPoint& start, const Linkage& linkage) {
  const std::string setting = read_proc_file("/sys/kernel/mm/transparent_hugepage/enabled");
  const std::string no_huge_pages = unless(contains(setting, "[always]") || contains(setting, "[madvise]"),
                                           "this kernel gives no transparent huge pages");
  const auto no_huge_heap = [](const Evidence& seen) {
    return unless(seen.had_huge_heap, "no huge page was mapped for the heap");
  };
  Levers levers;
  for (const auto& allocator : allocators()) levers.push_back(allocator_lever(allocator, linkage, start.toolchain));

  Lever both = lever_named(levers, "jemalloc");
  both.name = "jemalloc-huge-pages";
  both.variant.helpers = {{"huge-heap.c", "PGO_DRIVER_JEMALLOC"}};
  both.library_for_an_offer.clear();
  both.needs.emplace_back("huge-pages");
  both.price += fmt::format("; {}", huge_page_price);
  both.obstacle = first_of({both.obstacle, no_huge_pages});
  both.why_no_effect = [=, unbound = both.why_no_effect](const Evidence& seen) {
    return first_of({unbound(seen), no_huge_heap(seen)});
  };
  levers.insert(levers.begin(), both);

  levers.push_back({.name = "huge-heap",
                    .variant = {.helpers = {{"huge-heap.c"}}},
                    .group = "heap",
                    .needs = {"huge-pages"},
                    .price = fmt::format("{}; freed memory stays with the process", huge_page_price),
                    .obstacle = first_of({linkage.against_another_allocator(), no_huge_pages}),
                    .why_no_effect = no_huge_heap,
                    .share_of_time = &TimeSplit::kernel,
                    .library_for_an_offer = linkage.is_dynamic ? "huge-heap.c" : ""});
  levers.push_back({.name = "huge-code",
                    .variant = {.helpers = {{"huge-code.c", "PGO_DRIVER_ALL_CODE"}}},
                    .needs = {"huge-pages"},
                    .price = "each process has its own copy of the code, in which profilers find no names",
                    .obstacle = first_of(
                        {unless(linkage.largest_program >= least_code_for_huge_pages, "no program has 4 MiB of code"),
                         no_huge_pages}),
                    .why_no_effect = [](const Evidence& seen) {
                      return unless(seen.had_huge_code, "no huge page was mapped for code");
                    }});
  return levers;
}

Levers linkage_levers(const Linkage& linkage) {
  return {
      {.name = "static",
       .variant = {.program_link_flags = {"-static"}},
       .group = "linkage",
       .needs = {"static"},
       .price = "no fixes from the system's libraries, no PIE, and glibc's licence (LGPL) covers the file",
       .obstacle = linkage.against_static_linking(),
       .why_no_effect =
           [](const Evidence& seen) {
             return unless(!Linkage(seen.tree).is_dynamic, "it is still linked dynamically");
           },
       .share_of_time = &TimeSplit::libraries},
      {.name = "static-c++",
       .variant = {.program_link_flags = {"-static-libstdc++", "-static-libgcc"}},
       .group = "linkage",
       .needs = {"static"},
       .price = "no fixes from the system's C++ library",
       .obstacle = first_of(
           {unless(linkage.needs_cxx_library, "no program needs the C++ library"), linkage.against_static_linking()}),
       .why_no_effect =
           [](const Evidence& seen) {
             return unless(!Linkage(seen.tree).needs_cxx_library, "it still needs the C++ library");
           },
       .share_of_time = &TimeSplit::libraries},
      {.name = "no-interposition",
       .variant = {.flags = {"-fno-semantic-interposition"}, .link_flags = {"-Wl,-Bsymbolic-functions"}},
       .needs = {"no-interposition"},
       .price = "LD_PRELOAD cannot replace a function that its library calls itself",
       .obstacle = unless(linkage.has_libraries, "the build has no shared library")},
      {.name = "no-pie",
       .variant = {.program_flags = {"-fno-pie"}, .program_link_flags = {"-no-pie"}},
       .needs = {"no-pie"},
       .price = "the program's addresses are no longer randomized",
       .obstacle = unless(linkage.is_position_independent, "no program is position-independent"),
       .why_no_effect =
           [](const Evidence& seen) {
             return unless(!Linkage(seen.tree).is_position_independent, "it is still position-independent");
           }},
  };
}

// Before a run, the compiler may be unknown.
bool may_be_clang(const StartingPoint& start) {
  return start.toolchain == nullptr || Compiler::of(start.toolchain->compiler()).traits().has_llvm_back_end;
}

std::string needs_clang(const StartingPoint& start) { return unless(may_be_clang(start), "it needs clang"); }

Lever threaded_dispatch(const StartingPoint& start, bool has_lto) {
  constexpr const char* name = "threaded-dispatch";
  const Strings for_gcc{"-fno-crossjumping", "-fno-gcse"};
  if (!may_be_clang(start)) return {.name = name, .variant = {.flags = for_gcc, .link_flags = for_gcc}};
  return {.name = name,
          .variant = back_end_options({"-tail-dup-pred-size=1000", "-tail-dup-succ-size=1000"}, has_lto),
          .obstacle = unless(start.toolchain == nullptr || start.toolchain->major() >= 19, "the build has it")};
}

Levers compiler_levers(const StartingPoint& start) {
  const bool has_lto = start.lto == "thin" || start.lto == "full";
  return {
      {.name = "block-layout",
       .variant = back_end_options({"-enable-ext-tsp-block-placement"}, has_lto),
       .obstacle = needs_clang(start)},
      threaded_dispatch(start, has_lto),
      {.name = "aligned-code", .variant = {.flags = {"-falign-functions=64", "-falign-loops=32"}}},
      {.name = "full-lto",
       .variant = {.lto = "full"},
       .group = "lto",
       .obstacle = first_of({needs_clang(start), unless(start.lto != "full", "the build has it")})},
      {.name = "thin-lto",
       .variant = {.lto = "thin"},
       .group = "lto",
       .obstacle = first_of({needs_clang(start), unless(start.lto != "thin", "the build has it")})},
      {.name = "march",
       .variant = {.flags = {"-march=" + start.march}},
       .needs = {"march"},
       .price = "it runs only on such processors",
       .obstacle = unless(!start.march.empty(), "no processor is named")},
      {.name = "gcc",
       .variant = {.toolchain = "gcc"},
       .needs = {"gcc"},
       .price = "the result is built by GCC and the system's linker",
       .obstacle = first_of({unless(may_be_clang(start), "the build has it"),
                             unless(start.profile != ProfileKind::sample, "GCC cannot use the build's samples"),
                             unless(find_program("gcc").has_value(), "gcc is not on PATH")})},
      {.name = "cs-pgo",
       .variant = {.context_sensitive = true},
       .obstacle = unless(start.profile == ProfileKind::ir, "the build has no plain IR profile")},
      {.name = "more-inlining",
       .variant = llvm_option("-hot-callsite-threshold=9000", has_lto),
       .obstacle = needs_clang(start)},
  };
}

Levers bolt_levers(const StartingPoint& start) {
  const std::string missing =
      unless(start.toolchain == nullptr || start.toolchain->find("llvm-bolt"), "the toolchain has no BOLT");
  const Strings more{"-peepholes=all", "-inline-small-functions", "-icp=calls", "-simplify-rodata-loads"};
  return {
      {.name = "bolt", .variant = {.bolt_flags = Strings{}}, .group = "bolt", .obstacle = missing},
      {.name = "bolt-no-jump-tables",
       .variant = {.without_jump_tables = true, .bolt_flags = Strings{}},
       .group = "bolt",
       .obstacle = first_of({missing, needs_clang(start)})},
      {.name = "bolt-more-passes", .variant = {.bolt_flags = more}, .group = "bolt", .obstacle = missing},
  };
}

}  // namespace

bool Lever::is_allowed_by(const Strings& allow) const {
  return std::ranges::all_of(needs, [&](const std::string& word) { return has(allow, word); });
}

Levers levers_for(const StartingPoint& start) {
  const Linkage linkage(start.tree != nullptr ? *start.tree : Tree{});
  Levers all;
  for (const Levers& some :
       {heap_levers(start, linkage), linkage_levers(linkage), compiler_levers(start), bolt_levers(start)})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

const Lever& lever_named(const Levers& levers, std::string_view name) {
  const auto found = std::ranges::find(levers, name, &Lever::name);
  if (found == levers.end()) throw std::logic_error(fmt::format("there is no lever \"{}\"", name));
  return *found;
}

Variant variant_of(const Levers& levers, const Strings& names) {
  Variant sum;
  for (const auto& lever : levers) {
    if (has(names, lever.name)) sum.add(lever.variant);
  }
  return sum;
}

}  // namespace pgo
