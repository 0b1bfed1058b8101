#define STEP 2
float f(float);