int __sanitizer_stat_count(void) { return 0; }
