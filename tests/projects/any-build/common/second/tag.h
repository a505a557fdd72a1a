#define HEADER "header1"
