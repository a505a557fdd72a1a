#include "driver/compiler/compile_command.hpp"

#include <algorithm>

#include "driver/project/project_model.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// `list` holds words between spaces. A word that ends in * matches as a prefix.
bool is_listed(std::string_view word, std::string_view list) {
  return std::ranges::any_of(split_words(list), [&](std::string_view entry) {
    return entry.ends_with('*') ? word.starts_with(entry.substr(0, entry.size() - 1)) : word == entry;
  });
}

// The back end must not get these, or has no use for them.
constexpr std::string_view preprocessing_flags =
    "-D* -U* -I* -isystem* -iquote* -idirafter* -isysroot* -include -imacros -nostdinc -nostdinc++ -nostdlibinc "
    "-stdlib=* -Wp,-D* -Wp,-U* -x -fpch-instantiate-templates -fno-pch-instantiate-templates";
constexpr std::string_view back_end_flags =
    "-fprofile-generate=* -fcs-profile-generate=* -fprofile-update=* -fsample-profile-use-profi "
    "-Wno-error=backend-plugin -Wno-error=profile-instr-*";
// Any other option of LLVM's goes to both halves.
constexpr std::string_view back_end_options =
    "-pgso=false -vp-counters-per-site=* -static-func-full-module-prefix=* -disable-vp -runtime-counter-relocation "
    "-instrprof-atomic-counter-update-all -do-counter-promotion=* -pgo-trace-func-hash= "
    "-enable-ext-tsp-block-placement* -inline-enable-cost-benefit-analysis* -hot-callsite-threshold=* "
    "-forceattrs-csv-path=* -tail-dup-*";
constexpr std::string_view lto_flags = "-flto -flto=* -fno-lto -ffat-lto-objects -fno-fat-lto-objects";
constexpr std::string_view harmless_flags =
    "-O -O0 -O1 -O2 -O3 -Os -Oz -Og -Ofast -W* -w -std=* -ansi -pedantic -pedantic-errors -pipe -pthread "
    "-Qunused-arguments -g -g0 -g1 -g2 -g3 -ggdb* -gdwarf -gdwarf-* -gline-tables-only -gmlt -gz -gz=* "
    "-gcolumn-info -gno-column-info -fdebug-default-version=* --target=* -target --sysroot* --gcc-toolchain=* --param* "
    "-ffile-prefix-map=* -fdebug-prefix-map=* -fmacro-prefix-map=* -fPIC -fPIE -fno-PIC -fno-PIE -fdiagnostics-* "
    "-ftemplate-* -fconstexpr-* -fbracket-depth=* -ferror-limit=* -fmessage-length=* -fvisibility* -fstack-protector* "
    "-fcf-protection* -ffp-contract=* -ffp-model=* -ftls-model=* -fprofile-sample-use=* -falign-* -fexcess-precision=* "
    "-ftrivial-auto-var-init=* -fstrict-flex-arrays=* -fzero-call-used-regs=* -fclang-abi-compat=* -m*";
// Clang hands these to the back end through the language options, which it does not set up for bitcode.
constexpr std::string_view harmful_flags = "-mthread-model* -module* -Wa,* -Wp,* -Wl,*";
// Each of these is accepted as -fNAME and as -fno-NAME.
constexpr std::string_view harmless_features =
    "pic pie exceptions cxx-exceptions rtti common builtin builtin-* plt strict-aliasing strict-overflow strict-enums "
    "wrapv omit-frame-pointer function-sections data-sections semantic-interposition signed-char unsigned-char "
    "unwind-tables asynchronous-unwind-tables stack-protector stack-clash-protection unroll-loops color-diagnostics "
    "diagnostics-show-option threadsafe-statics delete-null-pointer-checks sized-deallocation aligned-allocation "
    "char8_t debug-info-for-profiling standalone-debug limit-debug-info ident unique-internal-linkage-names "
    "math-errno trapping-math fast-math finite-math-only unsafe-math-optimizations associative-math reciprocal-math "
    "signed-zeros honor-infinities honor-nans approx-func rounding-math vectorize slp-vectorize tree-vectorize "
    "inline-functions optimize-sibling-calls jump-tables merge-all-constants short-enums ms-extensions gnu89-inline "
    "operator-names permissive coroutines openmp openmp-simd";
constexpr std::string_view compiler_caches = "ccache sccache distcc icecc buildcache";

bool is_harmless(std::string_view flag) {
  if (is_listed(flag, harmful_flags)) return flag == "-Wa,--noexecstack";
  if (is_listed(flag, harmless_flags)) return true;
  return flag.starts_with("-f") && is_listed(flag.substr(flag.starts_with("-fno-") ? 5 : 2), harmless_features);
}

// Permission to fuse multiplications and additions is also a language option, which a compile from bitcode loses. That
// matters only if this compile makes machine code, for a processor with fused instructions.
bool depends_on_fusion(const SplitCompile& split) {
  const auto any_is = [&](std::string_view list) {
    return std::ranges::any_of(split.shared, [&](const std::string& flag) { return is_listed(flag, list); });
  };
  const bool emits_bitcode = !split.lto.empty() && !has(split.lto, "-fno-lto") && !has(split.lto, "-ffat-lto-objects");
  return !emits_bitcode &&
         any_is(
             "-Ofast -ffast-math -funsafe-math-optimizations -ffp-contract=fast* -ffp-model=fast -ffp-model=aggr*") &&
         (host_architecture() != "x86_64" || any_is("-march=* -mfma* -mavx512* -mavx10* --target=* -target"));
}

std::string describe_obstacle(const Strings& flag) {
  const std::string text = join(flag, " ");
  if (contains(text, "pch")) return "precompiled header";
  if (contains(text, "module") || text.ends_with(".modmap")) return "modules";
  if (is_listed(text, "-fprofile-instr-* -fprofile-use=*")) return "front-end profile";
  return "unknown flag " + (text.starts_with('@') ? "@FILE" : text.substr(0, text.find('=')));
}

// Sorts a flag that CMake passes by -Xclang into `split`. Returns false for an unknown flag.
bool place_front_end_flag(const Strings& flag, SplitCompile& split) {
  if (flag.at(1) == "-emit-pch")
    split.makes_header = true;
  else if (flag[1] == "-include-pch")
    split.precompiled_header = flag.back();
  else if (is_listed(flag[1], "-include -fno-pch-timestamp"))
    append(split.preprocessing, flag);
  else
    return false;
  return true;
}

// Sorts a flag into `split`. Returns false for an unknown flag.
bool place_flag(const Strings& flag, bool has_ir_profile, SplitCompile& split) {
  const std::string& name = flag.front();
  const std::string& value = flag.back();
  if (name == "-Xclang") return flag.size() > 1 && place_front_end_flag(flag, split);
  if (name == "-o") {
    split.object = value;
  } else if (is_listed(name, "-MD -MT -MQ -MF")) {
    if (name == "-MF") split.depfile = value;
    append(split.dependency_flags, flag);
  } else if (is_listed(name, back_end_flags) || (name == "-mllvm" && is_listed(value, back_end_options)) ||
             (has_ir_profile && name.starts_with("-fprofile-use="))) {
    append(split.back_end, flag);
  } else if (is_listed(name, lto_flags)) {
    append(split.lto, flag);
  } else if (is_listed(name, preprocessing_flags)) {
    append(split.preprocessing, flag);
    if (name == "-x") return is_listed(value, "c c++ c-header c++-header");
    // Clang takes a precompiled header that lies beside a forced include.
    return !name.starts_with("-isystem-") &&
           (name != "-include" || (!fs::exists(value + ".pch") && !fs::exists(value + ".gch")));
  } else if (is_harmless(name)) {
    append(split.shared, flag);
  } else if (name.starts_with('@')) {
    // CMake gives each C++20 file a module map, which is empty unless the file uses modules.
    return is_file(name.substr(1)) && trim(read_file(name.substr(1), 100)).empty();
  } else if (!name.starts_with('-') && split.source.empty()) {
    split.source = name;
  } else {
    return name == "-c";
  }
  return true;
}

}  // namespace

SplitCompile split_compile(const Strings& command, const fs::path& bin, bool has_ir_profile) {
  SplitCompile split;
  auto word =
      std::ranges::find_if(command, [&](const auto& each) { return each == bin / "clang" || each == bin / "clang++"; });
  if (word == command.end()) return {"another compiler"};
  split.compiler = {command.begin(), ++word};
  for (const auto& flag : group_arguments({word, command.end()})) {
    if (!place_flag(flag, has_ir_profile, split)) return {describe_obstacle(flag)};
  }
  if (split.makes_header) split.compiler = {split.compiler.back()};
  for (const auto& launcher : split.compiler) {
    // Compiler caches would not cache or distribute the half that starts from bitcode.
    if (const std::string name = fs::path(launcher).filename(); is_listed(name, compiler_caches))
      return {name + " takes whole compiles"};
  }
  if (!is_c_family_source(split.source)) return {"not C or C++"};
  if (split.object.empty() || split.depfile.empty() || !has(split.dependency_flags, "-MD") || !has(command, "-c"))
    return {"no depfile"};
  // The preprocessor reads the header as text, so the command must name that too.
  if (!split.precompiled_header.empty() && !has(split.preprocessing, "-include")) return {"precompiled header"};
  if (depends_on_fusion(split)) return {"fast math with fused instructions"};
  return split;
}

Strings SplitCompile::header_command() const {
  return concatenated({compiler, preprocessing, shared, back_end, lto, {"-Xclang", "-emit-pch", "-c", source}});
}

Strings SplitCompile::preprocess_command() const {
  return concatenated({compiler,
                       preprocessing,
                       shared,
                       back_end,
                       dependency_flags,
                       {"-Qunused-arguments", "-Wdate-time", "-E", "-P", source}});
}

Strings SplitCompile::macros_command() const {
  return concatenated({compiler, preprocessing, shared, back_end, {"-Qunused-arguments", "-w", "-E", "-dM", source}});
}

// -flto-unit is all that LTO asks of the front end: marks on vtables, which other builds pass over.
// The order of each value's uses steers the optimizer, so it must be kept.
Strings SplitCompile::front_end_command(const fs::path& bitcode) const {
  return concatenated(
      {compiler,
       precompiled_header.empty() ? Strings{} : Strings{"-Xclang", "-include-pch", "-Xclang", precompiled_header},
       preprocessing,
       shared,
       back_end,
       {"-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Xclang", "-emit-llvm-uselists", "-Xclang", "-flto-unit",
        "-o", bitcode, "-c", source}});
}

Strings SplitCompile::back_end_command(const fs::path& bitcode) const {
  return concatenated({compiler, shared, back_end, lto, {"-Qunused-arguments", "-o", object, "-c", bitcode}});
}

Strings SplitCompile::disassemble_command(const fs::path& bitcode) const {
  return {compiler.back(), "-w", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-", bitcode};
}

bool SplitCompile::defines_path(const fs::path& path) const {
  for (size_t i = 0; i < preprocessing.size(); ++i) {
    const bool is_define = preprocessing[i].starts_with("-D") || (i > 0 && preprocessing[i - 1] == "-D");
    if (is_define && contains(preprocessing[i], path.string())) return true;
  }
  return false;
}

bool SplitCompile::is_prefix_mapped(const fs::path& build) const {
  bool hidden = false;
  for (const auto& flag : shared) {
    if (!contains(flag, "-prefix-map=") || !build.string().starts_with(between(flag, "=", "="))) continue;
    if (!flag.starts_with("-ffile-prefix-map=" + build.string() + "=")) return false;
    hidden = true;
  }
  return hidden;
}

std::string SplitCompile::front_end_identity(const fs::path& build) const {
  std::string identity;
  // A define that holds the directory's name shows in the preprocessed text, if it is used.
  for (const auto& word : concatenated({compiler, preprocessing, shared})) {
    identity += word.starts_with("-fprofile-sample-use=") ? "samples" : replace_all(word, build.string(), "\1");
    // The bitcode holds what "native" meant, and the next stage may run on another node.
    if (word.ends_with("=native")) identity += processor_identity();
    identity += '\0';
  }
  const bool has_debug_info = std::ranges::any_of(shared, [](const auto& flag) { return flag.starts_with("-g"); });
  // CMake keeps the source of a precompiled header in the build directory. Any other source's path is in the profile.
  identity += makes_header ? replace_all(source, build.string(), "\1") : source;
  return identity + (has_debug_info && !is_prefix_mapped(build) ? build.string() : "");
}

}  // namespace pgo
