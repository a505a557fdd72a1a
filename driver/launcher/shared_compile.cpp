#include "driver/launcher/shared_compile.hpp"

#include <algorithm>
#include <cstring>

#include "driver/formats/function_list.hpp"
#include "driver/util/command.hpp"
#include "driver/util/hash.hpp"

namespace pgo {
namespace {

constexpr std::string_view build_mark = "\1";
constexpr std::string_view profile_macros = "__LLVM_INSTR_PROFILE_";

// From bitcode, a diagnostic has no place in the source. Those about a stale profile never had one.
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
  for (const auto& file : parse_depfile(read_file(split_.depfile))) {
    if (!is_file(file)) return give_up("a header that is no plain file");
    const std::string text = read_file(file);
    if (memmem(text.data(), text.size(), profile_macros.data(), profile_macros.size()) != nullptr)
      return give_up("profile macros");
    all += (hidden ? replace_all(file, build_.string(), build_mark) : file) + hash_text(text);
  }
  return all;
}

std::optional<std::string> SharedCompile::front_end_messages() {
  const Captured text = capture(split_.preprocess_command());
  if (contains(text.messages, "-Wdate-time]")) return give_up("__DATE__ or __TIME__");
  if (text.status != 0) return give_up("an error");
  const auto files = hash_of_files();
  if (!files) return std::nullopt;
  std::string identity = toolchain_ + split_.front_end_identity(build_) + *files + hash_text(text.output);
  if (split_.defines_path(build_) && has_pragma_that_may_expand(text.output)) identity += build_;
  const std::string key = hash_text(identity);

  bitcode_ = cache_.bitcode(key);
  if (const auto stored = cache_.find(key)) {
    how_ = front_end_reused;
    return replace_all(*stored, build_mark, build_.string());
  }
  const Captured parsed = capture(split_.front_end_command(own_bitcode()));
  if (parsed.status != 0) return give_up("an error");
  if (hash_of_files() != files) return give_up("a file changed meanwhile");
  how_ = front_end_parsed;
  if (!cache_.add(key, own_bitcode(), replace_all(parsed.messages, build_.string(), build_mark))) {
    bitcode_ = own_bitcode();
    how_ = "no room within share_gib";
  }
  return parsed.messages;
}

std::optional<Captured> SharedCompile::run() {
  if (!how_.empty()) return std::nullopt;
  if (environment_value("CCC_OVERRIDE_OPTIONS")) return give_up("CCC_OVERRIDE_OPTIONS");
  const auto messages = front_end_messages();
  if (!messages) return std::nullopt;
  Captured result = capture(split_.back_end_command(bitcode_));
  if (result.status != 0 || !is_worded_as_usual(result.messages)) return give_up("a diagnostic from the back end");
  result.messages = *messages + replace_all(result.messages, bitcode_.string(), split_.source);
  return result;
}

}  // namespace pgo
