int adler(int n) { return n % 65521; }
