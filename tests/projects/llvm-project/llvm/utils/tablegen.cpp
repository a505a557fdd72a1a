// Turns a .td file into an array, and takes the arguments that LLVM's tablegen() passes.
#include <fstream>
#include <string>

int main(int argc, char** argv) {
  std::string input, output, depfile;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    if (word == "-o")
      output = argv[++i];
    else if (word == "-d")
      depfile = argv[++i];
    else if (word.find(".td") != std::string::npos)
      input = word;
  }
  std::ofstream(output) << "static const unsigned weights[] = {" << std::ifstream(input).rdbuf() << "};\n";
  if (!depfile.empty()) std::ofstream(depfile) << output << ": " << input << "\n";
  return 0;
}
