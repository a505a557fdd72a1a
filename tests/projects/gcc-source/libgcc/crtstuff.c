// The system's start-up code, which is in every program, came from a file of this name too.
int runtime(int n) { return n + 1; }
