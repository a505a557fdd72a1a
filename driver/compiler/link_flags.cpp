#include "driver/compiler/link_flags.hpp"

namespace pgo {
namespace {

bool is_harmful(std::string_view linker_flag, const LinkKeeps& keep) {
  if (linker_flag.starts_with("--")) linker_flag.remove_prefix(1);
  static const Strings stripping{"-s", "-strip-all", "-S", "-strip-debug", "-x", "-discard-all"};
  return (keep.symbols && has(stripping, linker_flag)) || (keep.build_id && linker_flag == "-build-id=none");
}

}  // namespace

Strings drop_harmful_link_flags(Strings& arguments, const LinkKeeps& keep) {
  Strings kept;
  Strings dropped;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    if (argument == "-Xlinker" && i + 1 < arguments.size()) {
      const std::string& flag = arguments[++i];
      if (is_harmful(flag, keep))
        dropped.push_back("-Wl," + flag);
      else
        append(kept, {argument, flag});
    } else if (argument.starts_with("-Wl,")) {
      Strings rest;
      for (const auto flag : split(std::string_view(argument).substr(4), ',')) {
        if (is_harmful(flag, keep))
          dropped.push_back(fmt::format("-Wl,{}", flag));
        else
          rest.emplace_back(flag);
      }
      if (!rest.empty()) kept.push_back("-Wl," + join(rest, ","));
    } else {
      (keep.symbols && argument == "-s" ? dropped : kept).push_back(argument);
    }
  }
  arguments = kept;
  return dropped;
}

void drop_other_linkers(Strings& arguments) {
  if (!has(arguments, "-fuse-ld=lld")) return;
  std::erase_if(arguments, [](const std::string& word) {
    return (word.starts_with("-fuse-ld=") && word != "-fuse-ld=lld") || word.starts_with("--ld-path=");
  });
}

}  // namespace pgo
