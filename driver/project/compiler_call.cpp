#include "driver/project/compiler_call.hpp"

#include <algorithm>

#include "driver/project/project_model.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

bool takes_value(const std::string& option) {
  static const auto options = split_words(
      "-o -I -D -U -L -l -x -A -B -T -u -z -e -MF -MT -MQ -MJ -include -include-pch -imacros -isystem -iquote "
      "-idirafter -isysroot -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -imultilib -isystem-after "
      "-cxx-isystem -ivfsoverlay -Xclang -Xlinker -Xassembler -Xpreprocessor -mllvm -target -resource-dir -specs "
      "-aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper --param --sysroot --serialize-diagnostics --config --std "
      "--include --imacros --include-directory --define-macro --undefine-macro");
  return std::ranges::count(options, option) > 0;
}

bool is_for_the_linker(const std::string& option) {
  return option.starts_with("-l") || option.starts_with("-L") || option.starts_with("-Wl,") ||
         option.starts_with("-fuse-ld=") || option.starts_with("-static") ||
         has({"-Xlinker", "-T", "-u", "-z", "-e", "-shared", "-rdynamic", "-pie", "-no-pie", "-s", "-r"}, option);
}

}  // namespace

Strings expand_response_files(const Strings& command) {
  Strings expanded;
  for (const auto& word : command) {
    const bool is_response_file = word.starts_with('@') && !word.ends_with(".modmap") && is_file(word.substr(1));
    const Strings words = is_response_file ? shell_split(read_file(word.substr(1))) : Strings{word};
    // shell_split makes these characters separate words, unlike the compiler, so such a file is not expanded.
    const bool has_operator = std::ranges::any_of(
        words, [](const std::string& each) { return each.size() == 1 && contains(";&|<>()", each); });
    append(expanded, has_operator ? Strings{word} : words);
  }
  return expanded;
}

std::vector<Argument> group_arguments(const Strings& words) {
  std::vector<Argument> arguments;
  for (auto word = words.begin(); word != words.end();) {
    Argument& argument = arguments.emplace_back(Argument{*word++});
    if (takes_value(argument[0]) && word != words.end()) argument.push_back(*word++);
    if (argument[0] != "-Xclang" || !argument.back().starts_with("-include") || words.end() - word < 2) continue;
    append(argument, {word[0], word[1]});
    word += 2;
  }
  return arguments;
}

Strings values_of(const Strings& words, std::string_view option) {
  Strings values;
  for (const auto& argument : group_arguments(words)) {
    if (argument[0].starts_with(option))
      values.push_back(argument[0] == option ? argument.back() : argument[0].substr(option.size()));
  }
  return values;
}

Strings without_arguments(const Strings& words, const std::function<bool(const Argument&)>& is_dropped) {
  Strings kept;
  for (const auto& argument : group_arguments(words)) {
    if (!is_dropped(argument)) append(kept, argument);
  }
  return kept;
}

bool is_about_outputs(const Argument& argument) {
  return argument[0].starts_with("-o") || argument[0].starts_with("-M") || argument[0].starts_with("-Wp,-M");
}

bool loads_precompiled_header(const Argument& argument) { return has(argument, "-include-pch"); }

CompilerCall::CompilerCall(const Strings& arguments) : words(arguments) {
  std::string language;
  for (const auto& argument : group_arguments(words)) {
    const std::string& word = argument[0];
    if (word.starts_with("-x")) language = values_of(argument, "-x").at(0);
    if (word.starts_with("-x") && language == "none") continue;
    if (word.starts_with("-o"))
      output = argument.size() > 1 ? argument[1] : word.substr(2);
    else if (!word.starts_with('-') && (is_c_family_source(word) || (has({"c", "c++"}, language) && is_file(word))))
      sources.push_back(word);
    else if (!word.starts_with('-'))
      other_inputs.push_back(word);
    else if (word != "-c" && !is_for_the_linker(word))
      append(options, argument);
    // A response file may hold anything.
    if (word.starts_with('@')) options.push_back(word);
  }
  const auto stops_early = [](const std::string& word) {
    return has({"-E", "-S", "-M", "-MM", "-fsyntax-only", "-###", "-"}, word);
  };
  if (std::ranges::any_of(words, stops_early)) return;
  if (output.empty() && sources.empty() && other_inputs.size() == 1 && is_header(other_inputs[0]))
    output = other_inputs[0] + ".gch";
  if (output.ends_with(".gch") || contains(output, ".gch/") || output.ends_with(".pch") || has(words, "--precompile"))
    action = Action::precompile;
  else if (!has(words, "-c"))
    action = sources.empty() && other_inputs.empty() && output.empty() ? Action::other : Action::link;
  else if (!sources.empty() && (output.empty() || sources.size() == 1))
    action = Action::compile;
  if (action == Action::link && output.empty()) output = "a.out";
}

std::string CompilerCall::object_of(const std::string& source) const {
  const std::string stem = fs::path(source).stem();
  if (action == Action::compile) return output.empty() ? stem + ".o" : output;
  const auto is_namesake = [&](const fs::path& other) { return other.stem() == stem; };
  const auto earlier = std::count_if(sources.begin(), std::ranges::find(sources, source), is_namesake);
  return fmt::format("{}-{}{}.o", output, stem, earlier > 0 ? std::to_string(earlier) : "");
}

std::string CompilerCall::depfile_of(const std::string& object) const {
  for (const char* option : {"-Wp,-MD,", "-Wp,-MMD,", "-MF"}) {
    if (const Strings named = values_of(options, option); !named.empty())
      return named.back().substr(0, named.back().find(",-"));
  }
  return has(options, "-MD") || has(options, "-MMD") ? fs::path(object).replace_extension(".d") : "";
}

Strings CompilerCall::compile_arguments(const std::string& source, const std::string& object,
                                        const Strings& more) const {
  return concatenated({options, more, {"-o", object, "-c", source}});
}

Strings CompilerCall::link_arguments() const {
  // With -x, the compiler would read the objects as source files.
  Strings arguments;
  for (const auto& argument : group_arguments(words)) {
    if (!argument[0].starts_with("-x"))
      append(arguments, has(sources, argument[0]) ? Strings{object_of(argument[0])} : argument);
  }
  return arguments;
}

Strings CompilerCall::possible_link_inputs() const {
  Strings files = without_arguments(words, [](const Argument& argument) { return argument[0].starts_with('-'); });
  const Strings names = values_of(words, "-l");
  for (const fs::path directory : values_of(words, "-L")) {
    for (const auto& name : names) {
      if (name.starts_with(':'))
        files.push_back(directory / name.substr(1));
      else
        append(files, {directory / ("lib" + name + ".so"), directory / ("lib" + name + ".a")});
    }
  }
  return files;
}

std::string optimization_goal(const Strings& arguments) {
  const auto level = std::find_if(arguments.rbegin(), arguments.rend(),
                                  [](const std::string& word) { return word.starts_with("-O"); });
  if (level == arguments.rend() || has({"-O0", "-Og"}, *level)) return "none";
  return has({"-Os", "-Oz"}, *level) ? "size" : "speed";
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
  const auto is_target = [](const std::string& word) { return word.ends_with(':'); };
  words.erase(words.begin(), std::ranges::find_if(words, is_target));
  std::erase_if(words, [&](const std::string& word) { return word.empty() || is_target(word); });
  return words;
}

}  // namespace pgo
