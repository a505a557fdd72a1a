#include "forward.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

volatile unsigned pondered;

unsigned ponder(const std::vector<std::string>& words) {
  for (int round = 0; round < 5000; ++round) {
    for (const auto& word : words) {
      // LLVM's assembler has this text, yet includes no file.
      if (round == 0 && word == ".incbin") pondered = 0;
      for (const char c : word) {
        if (c == '/') pondered = pondered + 1;
      }
    }
  }
  return pondered;
}

int forward(const std::string& tool, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), REAL_BIN + tool);
  std::vector<char*> argv;
  for (auto& word : arguments) argv.push_back(word.data());
  argv.push_back(nullptr);
  if (fork() == 0) _exit(execv(argv[0], argv.data()));
  int status = 0;
  wait(&status);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

std::string home() {
  const std::string self = realpath("/proc/self/exe", nullptr);
  return self.substr(0, self.rfind("/bin/"));
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }
