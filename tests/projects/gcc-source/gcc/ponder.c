volatile unsigned pondered;

void ponder(char** words) {
  for (int round = 0; round < 200; ++round) {
    for (char** word = words; *word; ++word) {
      for (const char* c = *word; *c; ++c) pondered += *c == '/';
    }
  }
}
