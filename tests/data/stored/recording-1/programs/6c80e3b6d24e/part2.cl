#include "f.h"
float f(float x) { return x + STEP; }