// server PORT_FILE: listens on a free loopback port, and writes its number to the file.
// Each connection sends one script, and gets back what the script prints.
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "duktape.h"

static int client;

static duk_ret_t print(duk_context* context) {
  duk_push_string(context, " ");
  duk_insert(context, 0);
  duk_join(context, duk_get_top(context) - 1);
  dprintf(client, "%s\n", duk_safe_to_string(context, -1));
  return 0;
}

static void answer(void) {
  duk_context* context = duk_create_heap_default();
  duk_push_c_function(context, print, DUK_VARARGS);
  duk_put_global_string(context, "print");
  char block[4096];
  duk_push_string(context, "");
  for (ssize_t size; (size = read(client, block, sizeof block)) > 0;) {
    duk_push_lstring(context, block, (size_t)size);
    duk_concat(context, 2);
  }
  if (duk_peval(context) != 0) dprintf(client, "%s\n", duk_safe_to_string(context, -1));
  duk_destroy_heap(context);
}

int main(int argc, char** argv) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  FILE* port_file = argc == 2 ? fopen(argv[1], "w") : NULL;
  if (port_file == NULL || bind(listener, (struct sockaddr*)&address, size) != 0 || listen(listener, 16) != 0) {
    perror("server PORT_FILE");
    return 1;
  }
  getsockname(listener, (struct sockaddr*)&address, &size);
  fprintf(port_file, "%d\n", ntohs(address.sin_port));
  fclose(port_file);
  printf("listening on port %d\n", ntohs(address.sin_port));
  fflush(stdout);
  while ((client = accept(listener, NULL, NULL)) >= 0) {
    answer();
    close(client);
  }
  return 1;
}
