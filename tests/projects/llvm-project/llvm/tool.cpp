#include "forward.h"

int main(int argc, char** argv) { return forward(base_name(argv[0]), {argv + 1, argv + argc}); }
