#ifndef CHECKED
#error the configure check with -Werror has turned false
#endif
const int checked = 1;
