# Loaded by harness/timer.py. It calls each engine through the pointers that it is given.
add_library(timer MODULE timer.c)
