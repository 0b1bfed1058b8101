#include "part1.cl"
#include "part2.cl"
