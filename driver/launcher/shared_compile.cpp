#include "driver/launcher/shared_compile.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "driver/compiler/compile_command.hpp"
#include "driver/compiler/front_end_cache.hpp"
#include "driver/formats/function_list.hpp"
#include "driver/launcher/precompiled_header.hpp"
#include "driver/util/command.hpp"
#include "driver/util/hash.hpp"

namespace pgo {
namespace {

constexpr std::string_view build_mark = "\1";
constexpr std::string_view profile_macros = "__LLVM_INSTR_PROFILE_";

// Whether the messages match those of a direct compile. From bitcode, diagnostics lose their source location, so only
// the stale-profile warnings, which never have one, are the same.
bool is_worded_as_usual(std::string messages) {
  take_traced_functions(messages);
  return std::ranges::all_of(split_lines(messages), [](std::string_view line) {
    return contains(line, "[-Wbackend-plugin]") || line.ends_with(" generated.");
  });
}

// The preprocessed text leaves the macros in a pragma as they are, and the front end then expands them.
bool has_pragma_that_may_expand(std::string_view text) {
  static const Strings inert{"once",
                             "GCC diagnostic",
                             "clang diagnostic",
                             "GCC visibility",
                             "GCC system_header",
                             "clang system_header",
                             "pack",
                             "GCC unroll",
                             "unroll",
                             "nounroll",
                             "STDC"};
  constexpr std::string_view mark = "#pragma ";
  for (size_t at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) {
    const std::string_view pragma = text.substr(at + mark.size());
    if (std::ranges::none_of(inert, [&](const auto& name) { return pragma.starts_with(name); })) return true;
  }
  return false;
}

// CMake's module scan and its linters read a precompiled header without going through the launcher.
bool has_other_readers_of_headers(const fs::path& build) {
  const std::string rules = read_if_exists(build / "CMakeFiles/rules.ninja");
  return contains(rules, "_SCAN_") || contains(read_if_exists(build / "build.ninja") + rules, "__run_co_compile");
}

// Why sharing is not safe for this compile.
struct Obstacle : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Halves {
 public:
  Halves(const LauncherOptions& options, const SplitCompile& split, JobSlot& slot)
      : options_(options), split_(split), slot_(slot) {}
  Halves(const Halves&) = delete;
  Halves& operator=(const Halves&) = delete;
  ~Halves() {
    std::error_code ignored;
    fs::remove(own_bitcode_, ignored);
  }

  SharedCompile run(bool shares_object, bool wants_ir) {
    const std::string key = find_key();
    if (split_.makes_header) return make_header(key);
    const std::string messages = run_front_end(key);
    Captured result = run_back_end(hash_text(key + "object"), shares_object);
    result.messages = messages + replace_all(result.messages, bitcode_.string(), split_.source);
    return {how_, result, wants_ir ? capture(split_.disassemble_command(bitcode_)) : Captured{}};
  }

 private:
  // The preprocessed text lacks the columns and comments that debug information and warnings depend on.
  std::string hash_of_files() const {
    const bool hidden = split_.is_prefix_mapped(build_);
    std::string all;
    for (const auto& file : read_) {
      if (!is_file(file)) throw Obstacle("a header that is no plain file");
      const std::string text = read_file(file);
      if (memmem(text.data(), text.size(), profile_macros.data(), profile_macros.size()) != nullptr)
        throw Obstacle("profile macros");
      all += (hidden ? replace_all(file, build_, build_mark) : file) + hash_text(text);
    }
    return all;
  }

  // Also writes the depfile, and fills `read_`.
  Captured preprocess() {
    if (auto shortened = split_.makes_header ? std::nullopt : used_header_.preprocess(split_, read_))
      return std::move(*shortened);
    Captured text = capture(split_.preprocess_command());
    if (text.status == 0) read_ = parse_depfile(read_file(split_.depfile));
    return text;
  }

  std::string find_key() {
    const std::string header = split_.precompiled_header.empty() ? "" : used_header_.key();
    if (header.empty() != split_.precompiled_header.empty()) throw Obstacle("precompiled header");
    const Captured text = preprocess();
    if (contains(text.messages, "-Wdate-time]")) throw Obstacle("__DATE__ or __TIME__");
    if (text.status != 0) throw Obstacle("an error");
    files_ = hash_of_files();
    std::string identity =
        options_.value("--toolchain") + split_.front_end_identity(build_) + files_ + hash_text(text.output) + header;
    if (split_.defines_path(build_) && has_pragma_that_may_expand(text.output)) identity += build_;
    return hash_text(identity);
  }

  // The cache holds only a mark that the header compiles, since a precompiled header is tied to its directory.
  SharedCompile make_header(const std::string& key) const {
    const PrecompiledHeader header(split_.object);
    header.record_macros(split_);
    if (const auto stored = cache_.find(key); stored && !has_other_readers_of_headers(build_)) {
      header.describe(key, split_.header_command());
      header.defer();
      return {front_end_reused, Captured{0, "", replace_all(*stored, build_mark, build_)}};
    }
    const Captured made = capture(concatenated({split_.header_command(), {"-o", split_.object}}));
    if (made.status != 0) throw Obstacle("an error");
    header.describe(key, split_.header_command());
    append_file(own_bitcode_, "");
    cache_.add(key, own_bitcode_, replace_all(made.messages, build_, build_mark));
    return {front_end_parsed, made};
  }

  // Returns its messages.
  std::string run_front_end(const std::string& key) {
    // Another build may be parsing the same file just now.
    const Descriptor turn = slot_.wait_for_turn(cache_.turns(), parse_integer<off_t>(key.substr(0, 7), 16).value_or(0));

    bitcode_ = cache_.bitcode(key);
    if (const auto stored = cache_.find(key)) {
      how_ = front_end_reused;
      return replace_all(*stored, build_mark, build_);
    }
    used_header_.complete(slot_);
    const Captured parsed = capture(split_.front_end_command(own_bitcode_));
    if (parsed.status != 0) throw Obstacle("an error");
    if (!are_files_unchanged()) throw Obstacle("a file changed meanwhile");
    how_ = front_end_parsed;
    if (!cache_.add(key, own_bitcode_, replace_all(parsed.messages, build_, build_mark))) {
      bitcode_ = own_bitcode_;
      how_ = "no room within share_gib";
    }
    return parsed.messages;
  }

  bool are_files_unchanged() const {
    try {
      return hash_of_files() == files_;
    } catch (const Obstacle&) {
      return false;
    }
  }

  Captured run_back_end(const std::string& object_key, bool shares_object) const {
    std::error_code gone;
    if (shares_object && cache_.find(object_key) &&
        fs::copy_file(cache_.bitcode(object_key), split_.object, fs::copy_options::overwrite_existing, gone))
      return {};
    Captured result = capture(split_.back_end_command(bitcode_));
    if (result.status != 0 || !is_worded_as_usual(result.messages)) throw Obstacle("a diagnostic from the back end");
    if (shares_object && how_ == front_end_parsed && fs::copy_file(split_.object, own_bitcode_, gone))
      cache_.add(object_key, own_bitcode_, "");
    return result;
  }

  const LauncherOptions& options_;
  const SplitCompile& split_;
  JobSlot& slot_;
  FrontEndCache cache_{environment_value(front_end_cache_variable).value_or(options_.value("--share"))};
  PrecompiledHeader used_header_{split_.precompiled_header};
  std::string build_ = fs::current_path();
  fs::path own_bitcode_ = split_.object + ".front-end.bc";
  fs::path bitcode_;
  std::string how_;
  // The files whose contents belong in the key, and their hash.
  Strings read_;
  std::string files_;
};

}  // namespace

SharedCompile compile_in_halves(const LauncherOptions& options, const Strings& command, JobSlot& slot,
                                bool shares_object, bool wants_ir) {
  const SplitCompile split = split_compile(command, options.value("--bin"), options.value("--list") == "ir");
  if (!split.obstacle.empty()) return {split.obstacle};
  if (environment_value("CCC_OVERRIDE_OPTIONS")) return {"CCC_OVERRIDE_OPTIONS"};
  try {
    return Halves(options, split, slot).run(shares_object, wants_ir);
  } catch (const Obstacle& obstacle) {
    return {obstacle.what()};
  }
}

}  // namespace pgo
