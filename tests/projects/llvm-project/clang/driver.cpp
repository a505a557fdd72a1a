// Like the real clang, it takes its language from its name, and its headers, runtimes and linker from its own place.
#include "forward.h"

unsigned clangSema1(unsigned sum, char c);

int main(int argc, char** argv) {
  std::vector<std::string> arguments(argv + 1, argv + argc);
  unsigned sum = ponder(arguments);
  for (const char c : home()) sum = clangSema1(sum, c);
  arguments.insert(arguments.begin(), {"-resource-dir", home() + "/lib/clang/19", "-B", home() + "/bin"});
  return forward(base_name(argv[0]) == "clang++" ? "clang++" : "clang", arguments);
}
