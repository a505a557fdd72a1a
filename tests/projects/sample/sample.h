#pragma once

// Calls counted() exactly `times` times.
unsigned work(unsigned times);
int serve(const char* port_file, int port, const char* manner);
int ask(const char* port_file, unsigned times);
