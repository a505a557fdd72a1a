// Like the real lld, it goes by its name, and leaves through _exit unless LLD_IN_TEST is set.
#include <unistd.h>

#include <cstdlib>

#include "forward.h"

int main(int argc, char** argv) {
  ponder({argv + 1, argv + argc});
  const int status = forward(base_name(argv[0]), {argv + 1, argv + argc});
  if (std::getenv("LLD_IN_TEST") == nullptr) _exit(status);
  return status;
}
