int matches(const char* text) { return *text == 0; }
