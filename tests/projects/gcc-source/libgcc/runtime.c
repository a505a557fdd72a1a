int runtime(int n) { return n + 1; }
