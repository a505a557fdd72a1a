// It runs the library's code during the build, which is no training.
#include <stdio.h>

#include "sample.h"

int main(void) { return printf("const unsigned made = %u;\n", work(777)) < 0; }
