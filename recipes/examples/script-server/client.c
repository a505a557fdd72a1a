// client PORT_FILE SCRIPT: has the server run the script, and prints its answer.
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static int copy(int from, int to) {
  char block[4096];
  ssize_t size;
  while ((size = read(from, block, sizeof block)) > 0) {
    if (write(to, block, (size_t)size) != size) return -1;
  }
  return (int)size;
}

int main(int argc, char** argv) {
  int port = 0;
  FILE* port_file = argc == 3 ? fopen(argv[1], "r") : NULL;
  if (port_file == NULL || fscanf(port_file, "%d", &port) != 1) {
    fprintf(stderr, "usage: client PORT_FILE SCRIPT\n");
    return 2;
  }
  const struct sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(server, (const struct sockaddr*)&address, sizeof address) != 0 ||
      copy(open(argv[2], O_RDONLY), server) != 0 || shutdown(server, SHUT_WR) != 0 ||
      copy(server, STDOUT_FILENO) != 0) {
    perror("client");
    return 1;
  }
  return 0;
}
