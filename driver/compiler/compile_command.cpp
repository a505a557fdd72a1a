#include "driver/compiler/compile_command.hpp"

#include <algorithm>

#include "driver/tools/cmake_project.hpp"
#include "driver/util/machine.hpp"

namespace pgo {
namespace {

// Lists are words; one that ends in * is a prefix.
bool is_listed(std::string_view word, std::string_view list) {
  return std::ranges::any_of(split_words(list), [&](std::string_view entry) {
    return entry.ends_with('*') ? word.starts_with(entry.substr(0, entry.size() - 1)) : word == entry;
  });
}

constexpr std::string_view preprocessing_flags =
    "-D* -U* -I* -isystem* -iquote* -idirafter* -include -nostdinc -nostdinc++ -stdlib=*";
constexpr std::string_view takes_value = "-D -U -I -isystem -iquote -idirafter -include -o -MF -MT -mllvm -Xclang";
constexpr std::string_view back_end_flags =
    "-fprofile-generate=* -fcs-profile-generate=* -fprofile-update=* -fsample-profile-use-profi "
    "-Wno-error=backend-plugin -Wno-error=profile-instr-*";
constexpr std::string_view back_end_options =
    "-vp-counters-per-site=* -static-func-full-module-prefix=* -disable-vp -runtime-counter-relocation "
    "-instrprof-atomic-counter-update-all -pgo-trace-func-hash= -enable-ext-tsp-block-placement* "
    "-inline-enable-cost-benefit-analysis*";
constexpr std::string_view harmless_flags =
    "-O -O0 -O1 -O2 -O3 -Os -Oz -Og -W* -w -std=* -ansi -pedantic -pedantic-errors -pipe -pthread -Qunused-arguments "
    "-g -g0 -g1 -g2 -g3 -ggdb -ggdb3 -gdwarf-4 -gdwarf-5 -gline-tables-only -fdebug-default-version=* "
    "--target=* --sysroot=* --gcc-toolchain=* -ffile-prefix-map=* -fdebug-prefix-map=* -fmacro-prefix-map=* "
    "-fPIC -fPIE -fdiagnostics-color* -ftemplate-* -fconstexpr-* -ferror-limit=* -fmessage-length=* -fvisibility* "
    "-fstack-protector* -fcf-protection* -ffp-contract=off -ffp-contract=on -ftls-model=* -fprofile-sample-use=* "
    "-m32 -m64 -march=* -mtune=* -mcpu=* -mbranch-protection=*";
// These come with and without "no-".
constexpr std::string_view harmless_features =
    "pic pie exceptions rtti common builtin builtin-* plt strict-aliasing strict-overflow wrapv omit-frame-pointer "
    "function-sections data-sections semantic-interposition signed-char unsigned-char math-errno trapping-math "
    "unwind-tables asynchronous-unwind-tables stack-protector stack-clash-protection unroll-loops color-diagnostics "
    "diagnostics-show-option threadsafe-statics delete-null-pointer-checks sized-deallocation aligned-allocation "
    "char8_t debug-info-for-profiling standalone-debug limit-debug-info ident unique-internal-linkage-names";
constexpr std::string_view harmless_machine_features =
    "sse* ssse3 avx* bmi* fma popcnt lzcnt aes pclmul crc32 f16c cx16 omit-leaf-frame-pointer";

bool is_harmless(std::string_view flag) {
  if (is_listed(flag, "-Wa,* -Wp,* -Wl,*")) return false;
  if (is_listed(flag, harmless_flags)) return true;
  if (!is_listed(flag, "-f* -m*")) return false;
  const std::string_view feature = flag.substr(flag.substr(2).starts_with("no-") ? 5 : 2);
  return is_listed(feature, flag[1] == 'f' ? harmless_features : harmless_machine_features);
}

std::string describe_obstacle(const Strings& flag) {
  const std::string text = join(flag, " ");
  if (contains(text, "pch")) return "precompiled header";
  if (contains(text, "module") || text.ends_with(".modmap")) return "modules";
  if (is_listed(text, "-fprofile-instr-* -fprofile-use=*")) return "front-end profile";
  return "unknown flag " + (text.starts_with('@') ? "@FILE" : text.substr(0, text.find('=')));
}

// False if it is not known.
bool place_flag(const Strings& flag, bool has_ir_profile, SplitCompile& split) {
  const std::string& name = flag.front();
  const std::string& value = flag.back();
  if (name == "-o") {
    split.object = value;
  } else if (is_listed(name, "-MD -MT -MF")) {
    if (name == "-MF") split.depfile = value;
    append(split.dependency_flags, flag);
  } else if (is_listed(name, back_end_flags) || (name == "-mllvm" && is_listed(value, back_end_options)) ||
             (has_ir_profile && name.starts_with("-fprofile-use="))) {
    append(split.back_end, flag);
  } else if (is_listed(name, "-flto -flto=thin -flto=full -fno-lto")) {
    split.lto = flag;
  } else if (is_listed(name, preprocessing_flags)) {
    append(split.preprocessing, flag);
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

Strings concatenated(std::initializer_list<Strings> parts) {
  Strings all;
  for (const auto& part : parts) append(all, part);
  return all;
}

}  // namespace

SplitCompile split_compile(const Strings& command, const fs::path& bin, bool has_ir_profile) {
  SplitCompile split;
  auto word =
      std::ranges::find_if(command, [&](const auto& each) { return each == bin / "clang" || each == bin / "clang++"; });
  if (word == command.end()) return {"another compiler"};
  split.compiler = {command.begin(), ++word};
  for (const auto& launcher : split.compiler) {
    // They would not cache or distribute the half that starts from bitcode.
    const std::string name = fs::path(launcher).filename();
    if (is_listed(name, "ccache sccache distcc icecc buildcache")) return {name + " takes whole compiles"};
  }
  while (word != command.end()) {
    Strings flag{*word++};
    if (is_listed(flag[0], takes_value) && word != command.end()) flag.push_back(*word++);
    if (!place_flag(flag, has_ir_profile, split)) return {describe_obstacle(flag)};
  }
  if (!cmake::is_c_family_source(split.source)) return {"not C or C++"};
  if (split.object.empty() || split.depfile.empty() || !has(split.dependency_flags, "-MD") || !has(command, "-c"))
    return {"no depfile"};
  return split;
}

Strings SplitCompile::preprocess_command() const {
  return concatenated({compiler,
                       preprocessing,
                       shared,
                       back_end,
                       dependency_flags,
                       {"-Qunused-arguments", "-Wdate-time", "-E", "-P", source}});
}

// -flto-unit is all that LTO asks of the front end: marks on vtables, which other builds pass over.
// The order of each value's uses steers the optimizer, so it must be kept.
Strings SplitCompile::front_end_command(const fs::path& bitcode) const {
  return concatenated({compiler,
                       preprocessing,
                       shared,
                       back_end,
                       {"-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Xclang", "-emit-llvm-uselists", "-Xclang",
                        "-flto-unit", "-o", bitcode, "-c", source}});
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
  return identity + source + (has_debug_info && !is_prefix_mapped(build) ? build.string() : "");
}

Strings parse_depfile(std::string_view text) {
  Strings words{""};
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$")
      words.back() += text[++i];
    else if (pair == "\\\n" || text[i] == ' ' || text[i] == '\n')
      words.emplace_back();
    else
      words.back() += text[i];
  }
  std::erase(words, "");
  const auto target = std::ranges::find_if(words, [](const auto& word) { return word.ends_with(':'); });
  return {target == words.end() ? target : target + 1, words.end()};
}

}  // namespace pgo
