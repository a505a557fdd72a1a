#!/bin/sh
# Runs at the end of an install. Its arguments are the source directory and the prefix.
