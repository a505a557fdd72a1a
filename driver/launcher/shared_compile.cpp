#include "driver/launcher/shared_compile.hpp"

#include <algorithm>
#include <cstring>

#include "driver/formats/function_list.hpp"
#include "driver/launcher/header_macros.hpp"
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

}  // namespace

SharedCompile::~SharedCompile() {
  std::error_code ignored;
  if (!split_.object.empty()) fs::remove(own_bitcode(), ignored);
}

std::nullopt_t SharedCompile::give_up(std::string reason) {
  how_ = std::move(reason);
  return std::nullopt;
}

// The preprocessed text lacks the columns and comments that debug information and warnings depend on.
std::optional<std::string> SharedCompile::hash_of_files() {
  const bool hidden = split_.is_prefix_mapped(build_);
  std::string all;
  for (const auto& file : read_) {
    if (!is_file(file)) return give_up("a header that is no plain file");
    const std::string text = read_file(file);
    if (memmem(text.data(), text.size(), profile_macros.data(), profile_macros.size()) != nullptr)
      return give_up("profile macros");
    all += (hidden ? replace_all(file, build_.string(), build_mark) : file) + hash_text(text);
  }
  return all;
}

Captured SharedCompile::preprocess() {
  const HeaderMacros header(split_);
  const std::optional<Captured> shortened = split_.makes_header ? std::nullopt : header.preprocess();
  Captured text = shortened ? *shortened : capture(split_.preprocess_command());
  if (text.status == 0) read_ = parse_depfile(read_file(split_.depfile));
  if (shortened) {
    // The header's key stands for its macros and its files.
    std::erase(read_, header.macros().string());
    header.complete_depfile();
  }
  return text;
}

std::optional<std::string> SharedCompile::find_key() {
  const std::string header =
      split_.precompiled_header.empty() ? "" : PrecompiledHeader(split_.precompiled_header).key();
  if (header.empty() != split_.precompiled_header.empty()) return give_up("precompiled header");
  const Captured text = preprocess();
  if (contains(text.messages, "-Wdate-time]")) return give_up("__DATE__ or __TIME__");
  if (text.status != 0) return give_up("an error");
  files_ = hash_of_files();
  if (!files_) return std::nullopt;
  std::string identity = toolchain_ + split_.front_end_identity(build_) + *files_ + hash_text(text.output) + header;
  if (split_.defines_path(build_) && has_pragma_that_may_expand(text.output)) identity += build_;
  return hash_text(identity);
}

// The cache holds only a mark that the header compiles, since a precompiled header is tied to its directory.
std::optional<Captured> SharedCompile::make_header(const std::string& key) {
  const PrecompiledHeader header(split_.object);
  Strings command = split_.header_command();
  HeaderMacros(split_).record();
  if (const auto stored = cache_.find(key); stored && !has_other_readers_of_headers(build_)) {
    header.describe(key, command);
    header.defer();
    how_ = front_end_reused;
    return Captured{0, "", replace_all(*stored, build_mark, build_.string())};
  }
  append(command, {"-o", split_.object});
  Captured made = capture(command);
  if (made.status != 0) return give_up("an error");
  header.describe(key, split_.header_command());
  append_file(own_bitcode(), "");
  cache_.add(key, own_bitcode(), replace_all(made.messages, build_.string(), build_mark));
  how_ = front_end_parsed;
  return made;
}

std::optional<std::string> SharedCompile::front_end_messages(const std::string& key) {
  // Another build may be parsing the same file just now.
  const Descriptor turn = slot_.wait_for_turn(cache_.turns(), parse_integer<off_t>(key.substr(0, 7), 16).value_or(0));

  bitcode_ = cache_.bitcode(key);
  if (const auto stored = cache_.find(key)) {
    how_ = front_end_reused;
    return replace_all(*stored, build_mark, build_.string());
  }
  PrecompiledHeader(split_.precompiled_header).complete(slot_);
  const Captured parsed = capture(split_.front_end_command(own_bitcode()));
  if (parsed.status != 0) return give_up("an error");
  if (hash_of_files() != files_) return give_up("a file changed meanwhile");
  how_ = front_end_parsed;
  if (!cache_.add(key, own_bitcode(), replace_all(parsed.messages, build_.string(), build_mark))) {
    bitcode_ = own_bitcode();
    how_ = "no room within share_gib";
  }
  return parsed.messages;
}

std::optional<Captured> SharedCompile::run(bool shares_object) {
  if (!how_.empty()) return std::nullopt;
  if (environment_value("CCC_OVERRIDE_OPTIONS")) return give_up("CCC_OVERRIDE_OPTIONS");
  const auto key = find_key();
  if (!key) return std::nullopt;
  if (split_.makes_header) return make_header(*key);
  const auto messages = front_end_messages(*key);
  if (!messages) return std::nullopt;

  const std::string object_key = hash_text(*key + "object");
  std::error_code gone;
  if (shares_object && cache_.find(object_key) &&
      fs::copy_file(cache_.bitcode(object_key), split_.object, fs::copy_options::overwrite_existing, gone))
    return Captured{0, "", *messages};
  Captured result = capture(split_.back_end_command(bitcode_));
  if (result.status != 0 || !is_worded_as_usual(result.messages)) return give_up("a diagnostic from the back end");
  if (shares_object && how_ == front_end_parsed && fs::copy_file(split_.object, own_bitcode(), gone))
    cache_.add(object_key, own_bitcode(), "");
  result.messages = *messages + replace_all(result.messages, bitcode_.string(), split_.source);
  return result;
}

}  // namespace pgo
