#include <stdio.h>
#include <stdlib.h>

#include "made.h"
#include "sdk.h"
#include "tag.h"

unsigned work(unsigned times);
extern const char* const part;

// The values end up in data, so an edit changes the program and leaves its control flow as it is.
const char* volatile tags = "source1 " HEADER " " SDK " " OPTION " " HIDDEN " " VERSION;

int main(int argc, char** argv) { return printf("%u %s %s\n", work(argc > 1 ? atoi(argv[1]) : 0), tags, part) < 0; }
