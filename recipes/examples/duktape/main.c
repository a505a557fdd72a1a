// Runs JavaScript files, which can call print().
#include <stdio.h>

#include "duktape.h"

static duk_ret_t print(duk_context* context) {
  duk_push_string(context, " ");
  duk_insert(context, 0);
  duk_join(context, duk_get_top(context) - 1);
  puts(duk_safe_to_string(context, -1));
  return 0;
}

static int run_file(duk_context* context, const char* name) {
  FILE* file = fopen(name, "rb");
  if (file == NULL) {
    perror(name);
    return 1;
  }
  char block[4096];
  duk_push_string(context, "");
  for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
    duk_push_lstring(context, block, size);
    duk_concat(context, 2);
  }
  fclose(file);
  const int failed = duk_peval(context) != 0;
  if (failed) fprintf(stderr, "%s: %s\n", name, duk_safe_to_string(context, -1));
  duk_pop(context);
  return failed;
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fprintf(stderr, "usage: duk FILE...\n");
    return 2;
  }
  duk_context* context = duk_create_heap_default();
  duk_push_c_function(context, print, DUK_VARARGS);
  duk_put_global_string(context, "print");
  int status = 0;
  for (int i = 1; i < argc && status == 0; ++i) status = run_file(context, argv[i]);
  duk_destroy_heap(context);
  return status;
}
