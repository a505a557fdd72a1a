// A server on the loopback address that never ends by itself, and its client.
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sample.h"

static struct sockaddr_in loopback(int port) {
  return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static volatile sig_atomic_t told_to_stop;
static void note_signal(int number) { told_to_stop = number; }

int serve(const char* port_file, int port, const char* manner) {
  if (strcmp(manner, "stubborn") == 0) signal(SIGTERM, SIG_IGN);
  if (strcmp(manner, "sleepy") == 0)
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int yes = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  struct sockaddr_in address = loopback(port);
  socklen_t size = sizeof address;
  if (bind(listener, (struct sockaddr*)&address, size) != 0) return 1;
  getsockname(listener, (struct sockaddr*)&address, &size);
  FILE* file = fopen(port_file, "w");
  fprintf(file, "%d\n", ntohs(address.sin_port));
  fclose(file);
  listen(listener, 8);
  printf("listening on port %d\n", ntohs(address.sin_port));
  fflush(stdout);
  for (;;) {
    const int client = accept(listener, NULL, NULL);
    if (told_to_stop) return 0;
    unsigned number = 0;
    if (read(client, &number, sizeof number) == sizeof number) {
      if (strcmp(manner, "fragile") == 0) raise(SIGSEGV);
      number = work(number);
      if (write(client, &number, sizeof number) < 0) return 1;
    }
    close(client);
  }
}

int ask(const char* port_file, unsigned times) {
  int port = 0;
  FILE* file = fopen(port_file, "r");
  if (file == NULL || fscanf(file, "%d", &port) != 1) return 1;
  fclose(file);
  const struct sockaddr_in address = loopback(port);
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(server, (const struct sockaddr*)&address, sizeof address) != 0) return 1;
  if (write(server, &times, sizeof times) < 0 || read(server, &times, sizeof times) != sizeof times) return 1;
  printf("%u\n", times);
  return 0;
}
